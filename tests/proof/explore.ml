(* Compares the extracted Coq model, for the case named by the argument, with what Transitions.tla has printed.
   Standard input has a line for each state and then one for each step from it, with tabs between the fields.
   Each line of the output is one thing that only TLC has, or only Coq. *)

let (((sizes, rules), tracks), content) = List.assoc Sys.argv.(1) Model.cases

type question =
  | Rumour of Model.rule * Model.mapping * Model.rumour
  | Quantity of Model.rule * Model.mapping * Model.quantity
  | Coin of Model.choice * Model.mapping

exception Undecided of question * int

(* The results of [run] under every combination of answers to the questions that it asks. *)
let rec outcomes ?(answers = []) run =
  let choose question options =
    match List.assoc_opt question answers with
    | Some index -> index
    | None -> raise (Undecided (question, options))
  in
  try Option.to_list (run choose)
  with Undecided (question, options) ->
    List.concat (List.init options (fun index -> outcomes ~answers:((question, index) :: answers) run))

let chance choose =
  let one_of question options = List.nth options (choose question (List.length options)) in
  let noise_at rule m =
    { Model.is_heard = (fun r -> one_of (Rumour (rule, m, r)) (Model.rumour_values rules r));
      amount = (fun q -> one_of (Quantity (rule, m, q)) (Model.quantity_values rules q)) }
  in
  let coin choice m = one_of (Coin (choice, m)) [ false; true ] in
  { Model.noise_at; coin }

let perform action state choose =
  Option.map (fun next -> Model.rows sizes tracks (Model.tabulated sizes next))
    (Model.step sizes rules (chance choose) action state)

(* Whether Coq finds the property false under some chance, for the mapping with this number. *)
let may_break property state by =
  let m = List.nth (Model.mappings sizes) (by - 1) in
  List.mem false (outcomes (fun choose -> Some (List.assoc property (Model.of_steps sizes rules (chance choose) state m) ())))

let results action state = List.sort_uniq compare (outcomes (perform action state))

let numbers text =
  String.map (fun c -> if c >= '0' && c <= '9' then c else ' ') text
  |> String.split_on_char ' ' |> List.filter_map int_of_string_opt

let width = 32
let first_smudge = 26

let rec chunks = function
  | [] -> []
  | cells -> List.filteri (fun i _ -> i < width) cells :: chunks (List.filteri (fun i _ -> i >= width) cells)

(* Whether TLC's rows are Coq's, but for bits that the step Smudge can set. *)
let leads_to ours theirs =
  let rec cells column = function
    | x :: xs, y :: ys -> (x = y || (column >= first_smudge && x < y)) && cells (column + 1) (xs, ys)
    | _ -> true
  in
  List.for_all2 (fun a b -> cells 0 (a, b)) ours theirs

let show rows = String.concat " | " (List.map (fun row -> String.concat " " (List.map string_of_int row)) rows)
let actions = Model.actions sizes rules tracks content
let beginnings = List.concat_map (fun action -> results action Model.boot) (Model.beginnings sizes content)

let compare_state (rows, broken, situations, op) steps =
  let state = Model.state_of sizes rows in
  let only side what detail = Printf.printf "%s\t%s\t%s\t%s\n" side what (show rows) detail in
  if Model.rows sizes tracks state <> rows then only "TLC" "rows" (show (Model.rows sizes tracks state));
  if op = "start" && not (List.exists (fun first -> leads_to first rows) beginnings) then only "TLC" "start" "";
  if List.sort compare (Model.broken sizes state) <> List.sort compare broken then only "TLC" "broken" (String.concat " " broken);
  let seen = List.concat_map (Model.fields tracks) (Model.situations sizes state) in
  if seen <> situations then only "TLC" "situations" (show [ situations; seen ]);
  let ours =
    List.concat_map (fun (actor, (names, action)) -> List.map (fun next -> (names, actor, next)) (results action state)) actions
  in
  let agree (names, actor, next) (name, by, their_next, _) = actor = by && List.mem name names && leads_to next their_next in
  List.iter
    (fun ((name, by, next, broke) as step) ->
      List.iter (fun property -> if not (may_break property state by) then only "TLC" property name) broke;
      if not (leads_to rows next || List.exists (fun own -> agree own step) ours) then
        only "TLC" name (Printf.sprintf "by %d to %s" by (show next)))
    steps;
  List.iter
    (fun ((names, actor, next) as own) ->
      if not (leads_to next rows || List.exists (agree own) steps) then
        only "Coq" (List.hd names) (Printf.sprintf "by %d to %s" actor (show next)))
    ours

let () =
  let words text = List.filter (( <> ) "") (String.split_on_char ' ' text) in
  let rec read state steps =
    let finish () = Option.iter (fun state -> compare_state state steps) state in
    match String.split_on_char '\t' (read_line ()) with
    | [ "state"; rows; broken; situations; op ] ->
        finish ();
        read (Some (chunks (numbers rows), words broken, numbers situations, op)) []
    | [ name; by; rows; broke ] -> read state ((name, int_of_string by, chunks (numbers rows), words broke) :: steps)
    | _ -> failwith "unreadable line"
    | exception End_of_file -> finish ()
  in
  read None []
