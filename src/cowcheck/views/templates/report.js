for (const trace of document.querySelectorAll(".trace")) {
  const steps = [...trace.querySelectorAll("li button")];
  const figures = [...trace.querySelectorAll("figure")];
  const back = trace.querySelector(".back"), next = trace.querySelector(".next");
  let current = 0;

  const show = (wanted) => {
    current = Math.max(0, Math.min(wanted, steps.length - 1));
    steps.forEach((step, index) => step.setAttribute("aria-current", index === current));
    figures.forEach((figure, index) => { figure.hidden = index !== current; });
  };
  steps.forEach((step, index) => step.addEventListener("click", () => show(index)));
  back.addEventListener("click", () => show(current - 1));
  next.addEventListener("click", () => show(current + 1));
  trace.addEventListener("keydown", (event) => show(current + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0)));
  show(steps.findIndex((step) => step.classList.contains("violated")));
}
