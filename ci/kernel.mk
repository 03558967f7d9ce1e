# Real kernels in QEMU. Downloads and builds go to the per-user cache (see src/cowcheck/linux/boot/).
KERNEL_PACKAGES := qemu-system-x86 busybox-static sparse gcc libc6-dev libelf1 binutils
# What it takes to build Linux 7.3.
SOURCE_PACKAGES := flex bison bc libelf-dev xz-utils rsync git
TEST_PACKAGES += $(KERNEL_PACKAGES)
# The tests sign a mirror of their own.
FULL_PACKAGES += gpg gpg-agent $(SOURCE_PACKAGES)
TEST_NEEDS += one-kernel
FULL_NEEDS += kernels built-kernel
DEEP_NEEDS += conformance

.PHONY: kernels one-kernel built-kernel conformance review-tools catches
kernels: $(COWCHECK) ## Fetch Debian's Linux 5.10, 6.1 and 6.12, and build the module for each; KERNELS=7.3 builds that one
	ci/install.sh $(KERNEL_PACKAGES) $(if $(filter 7.3,$(KERNELS)),$(SOURCE_PACKAGES))
	$(BIN)/python -m cowcheck.linux $(KERNELS)

one-kernel:
	$(MAKE) kernels KERNELS=6.12

built-kernel:
	$(MAKE) kernels KERNELS=7.3

review-tools: tools ## Install all that `cowcheck review` needs
	ci/install.sh $(KERNEL_PACKAGES) $(SOURCE_PACKAGES)

catches: bench-tools ## Have review and Linux's cow.c judge each of our changes to Linux (two hours)
	$(BIN)/python bench/review.py harmful unseen harmless

conformance: kernels built-kernel ## Compare each kernel with its design, and Linux 7.3 with the papers' designs under their rules
	set -e; for version in 5.10 6.1 6.12; do $(COWCHECK) conform --kernel $$version --count 1000 --timeout 7200; done
	$(COWCHECK) conform --kernel 7.3 --count 5000 --timeout 7200
	set -e; for design in relcop precop nocop; do $(COWCHECK) conform --kernel 7.3 --rules $$design --count 1000 --timeout 7200; done
