% Predicates without a body reach the FlatZinc reader undecomposed. They override the standard library's.

predicate bool_clause_reif(array[int] of var bool: xs, array[int] of var bool: ys, var bool: b);
predicate array_int_maximum(var int: m, array[int] of var int: xs);
predicate array_int_minimum(var int: m, array[int] of var int: xs);
predicate array_float_maximum(var float: m, array[int] of var float: xs);
predicate array_float_minimum(var float: m, array[int] of var float: xs);

predicate fzn_all_different_int(array[int] of var int: xs);
predicate fzn_all_different_int_reif(array[int] of var int: xs, var bool: b);
predicate fzn_alldifferent_except(array[int] of var int: xs, set of int: S);
predicate fzn_alldifferent_except_0(array[int] of var int: xs);

predicate fzn_lex_less_int(array[int] of var int: xs, array[int] of var int: ys);
predicate fzn_lex_less_int_reif(array[int] of var int: xs, array[int] of var int: ys, var bool: b);
predicate fzn_lex_lesseq_int(array[int] of var int: xs, array[int] of var int: ys);
predicate fzn_lex_lesseq_int_reif(array[int] of var int: xs, array[int] of var int: ys, var bool: b);
predicate fzn_lex_less_bool(array[int] of var bool: xs, array[int] of var bool: ys);
predicate fzn_lex_less_bool_reif(array[int] of var bool: xs, array[int] of var bool: ys, var bool: b);
predicate fzn_lex_lesseq_bool(array[int] of var bool: xs, array[int] of var bool: ys);
predicate fzn_lex_lesseq_bool_reif(array[int] of var bool: xs, array[int] of var bool: ys, var bool: b);

predicate fzn_count_eq(array[int] of var int: xs, var int: y, var int: c);
predicate fzn_count_eq_reif(array[int] of var int: xs, var int: y, var int: c, var bool: b);
predicate fzn_nvalue(var int: n, array[int] of var int: xs);
predicate fzn_global_cardinality(
  array[int] of var int: xs, array[int] of int: cover, array[int] of var int: counts
);
predicate fzn_global_cardinality_closed(
  array[int] of var int: xs, array[int] of int: cover, array[int] of var int: counts
);
predicate fzn_global_cardinality_low_up(
  array[int] of var int: xs, array[int] of int: cover, array[int] of int: lows, array[int] of int: highs
);
predicate fzn_global_cardinality_low_up_closed(
  array[int] of var int: xs, array[int] of int: cover, array[int] of int: lows, array[int] of int: highs
);

predicate fzn_cumulative(
  array[int] of var int: s, array[int] of var int: d, array[int] of var int: r, var int: b
);
predicate fzn_disjunctive(array[int] of var int: s, array[int] of var int: d);
predicate fzn_disjunctive_strict(array[int] of var int: s, array[int] of var int: d);

% FlatZinc's arrays have one dimension and start at 1, so these pass the shape and the first index explicitly.

predicate crosscount_table(array[int] of var int: xs, array[int] of int: elements);
predicate crosscount_table_reif(array[int] of var int: xs, array[int] of int: elements, var bool: b);
predicate fzn_table_int(array[int] of var int: xs, array[int, int] of int: t) =
  crosscount_table(xs, array1d(t));
predicate fzn_table_int_reif(array[int] of var int: xs, array[int, int] of int: t, var bool: b) =
  crosscount_table_reif(xs, array1d(t), b);
predicate fzn_table_bool(array[int] of var bool: xs, array[int, int] of bool: t) =
  crosscount_table(xs, [bool2int(element) | element in array1d(t)]);
predicate fzn_table_bool_reif(array[int] of var bool: xs, array[int, int] of bool: t, var bool: b) =
  crosscount_table_reif(xs, [bool2int(element) | element in array1d(t)], b);

predicate crosscount_regular(
  array[int] of var int: xs, int: Q, set of int: S, array[int] of int: d, int: q0, set of int: F
);
predicate crosscount_regular_reif(
  array[int] of var int: xs, int: Q, set of int: S, array[int] of int: d, int: q0, set of int: F, var bool: b
);
predicate fzn_regular(
  array[int] of var int: xs, int: Q, int: S, array[int, int] of int: d, int: q0, set of int: F
) = crosscount_regular(xs, Q, 1..S, array1d(d), q0, F);
predicate fzn_regular_reif(
  array[int] of var int: xs, int: Q, int: S, array[int, int] of int: d, int: q0, set of int: F, var bool: b
) = crosscount_regular_reif(xs, Q, 1..S, array1d(d), q0, F, b);
predicate fzn_regular(
  array[int] of var int: xs, int: Q, set of int: S, array[int, int] of int: d, int: q0, set of int: F
) = crosscount_regular(xs, Q, S, array1d(d), q0, F);
predicate fzn_regular_set(
  array[int] of var int: xs, int: Q, set of int: S, array[int, int] of int: d, int: q0, set of int: F
) = crosscount_regular(xs, Q, S, array1d(d), q0, F);

function int: crosscount_first_index(array[int] of var int: xs) =
  if length(xs) = 0 then 1 else min(index_set(xs)) endif;

predicate crosscount_circuit(int: first, array[int] of var int: xs);
predicate crosscount_circuit_reif(int: first, array[int] of var int: xs, var bool: b);
predicate fzn_circuit(array[int] of var int: xs) = crosscount_circuit(crosscount_first_index(xs), xs);
predicate fzn_circuit_reif(array[int] of var int: xs, var bool: b) =
  crosscount_circuit_reif(crosscount_first_index(xs), xs, b);

predicate crosscount_inverse(array[int] of var int: f, int: first_value, array[int] of var int: g, int: first);
predicate fzn_inverse(array[int] of var int: f, array[int] of var int: g) =
  crosscount_inverse(f, crosscount_first_index(g), g, crosscount_first_index(f));

% The standard decompositions lose solutions: this one with absent values, before MiniZinc 2.7.1.
predicate fzn_inverse_opt(array[int] of var opt int: f, array[int] of var opt int: g) =
  forall(i in index_set(f))(occurs(f[i]) -> deopt(f[i]) in index_set(g)) /\
  forall(j in index_set(g))(occurs(g[j]) -> deopt(g[j]) in index_set(f)) /\
  forall(i in index_set(f), j in index_set(g))(
    (occurs(f[i]) /\ deopt(f[i]) = j) <-> (occurs(g[j]) /\ deopt(g[j]) = i)
  );

% And this one with negative values, before MiniZinc 2.11.1.
predicate fzn_seq_precede_chain_int(array[int] of var int: xs) =
  if length(xs) = 0 then true else let {
    int: first = min(index_set(xs));
    array[index_set(xs)] of var max(lb_array(xs), 0)..max(ub_array(xs), 0): prefix_max;
  } in prefix_max[first] <= 1 /\ prefix_max[first] = max(xs[first], 0) /\
    forall(i in index_set(xs) where i > first)(
      prefix_max[i] <= prefix_max[i - 1] + 1 /\ prefix_max[i] = max(xs[i], prefix_max[i - 1])
    ) endif;

% Markers for the declared variables. FlatZinc's output annotations lose a variable that is fixed, or equal to another.

predicate crosscount_mark_int(int: name_index, array[int] of var int: elements);
predicate crosscount_mark_bool(int: name_index, array[int] of var bool: elements);
predicate crosscount_mark_set(int: name_index, array[int] of var set of int: elements);
predicate crosscount_mark_occurs(int: name_index, array[int] of var bool: elements);
predicate crosscount_mark_enum(int: name_index, array[int] of string: names);
predicate crosscount_mark_axis(int: name_index, int: axis, array[int] of string: indices);
