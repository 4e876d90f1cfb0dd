"""The identifiers that a model may not declare as variables, in MiniZinc 2.0 to 2.11."""

import re

_KEYWORDS = """
ann annotation any array bool case constraint default diff div else elseif endif enum false float function
if in include infinity int intersect lambda let list maximize minimize mod not of op opt output par
predicate record satisfy set solve string subset superset symdiff test then true tuple type union var
variant_record where xor
"""
# The parameters, enums and annotation atoms of the standard library and of the solver libraries shipped with it.
# Functions have a namespace of their own.
_LIBRARY_IDENTIFIERS = """
Cumulative CumulativeSolverConfig MIP_cut MIP_lazy MinMaxGeneral NEURON_TYPE NT_LINEAR NT_RELU NT_SOFTPLUS
NT_STEP OPT OrbisackAlwaysModelConstraint OrbisackSolverConfig OrbitopeSolverConfig PR_LB PR_UB PropBnd
QuadrFloat QuadrFloatSolverConfig QuadrInt QuadrIntCard QuadrIntFinal QuadrIntSolverConfig SAT START STATUS
UNKNOWN UNSAT UseCPLexLesseq UseCumulative UseOrbisack UseOrbitope activity_max activity_min
activity_size_max activity_size_min add_to_output afc_max afc_min afc_size_max afc_size_min
annotated_expression anti_first_fail array_check_form assign_activity_max assign_activity_min
assign_impact_max assign_impact_min assign_lb assign_mean assign_median assign_random assign_ub
bisect_activity_max bisect_activity_min bisect_high bisect_impact_max bisect_impact_min bisect_interval_high
bisect_interval_low bisect_low bisect_median_high bisect_median_low bisect_random_high bisect_random_low
bounds bounds_propagation break cache_result complete computed_domain ctx_mix ctx_neg ctx_pos ctx_root
debug_mode dom_w_deg domain domain_change_constraint domain_propagation edge_finding_filtering
empty_annotation energy_feasibility_check enumerate_lb enumerate_ub exclude_activity_max
exclude_activity_min exclude_impact_max exclude_impact_min exclude_lb exclude_max exclude_mean
exclude_median exclude_min exclude_random exclude_ub ext_edge_finding_filtering fAuxFloatEqOLD00
fAuxIntEqOLD00 fAvoidNI fAvoidNewInts fElementCutsXZ fElementCutsXZB fIndConstr fIntTimesBool fMinimumCutsXZ
fMinimumCutsXZB fNewVarsInAuxEq fPostproDom_AUX fPostproDom_DIFF fPostprocessDomains fUseXBZCutGen
fXBZCutGen fXBZCuts01 fail first_fail float_EPS float_lt_EPS float_lt_EPS_coef__ fzn_regular_is_decomposed
fzn_regular_set_is_decomposed histogram_filtering idempotent impact include_max include_min indomain
indomain_interval indomain_max indomain_median indomain_middle indomain_min indomain_random
indomain_reverse_split indomain_split indomain_split_random input_order is_defined_var is_reverse_map
labelling_ff largest lazy_constraint max_activity max_degree max_dom_size max_dom_size_degree
max_dom_size_weighted_degree max_impact max_lb max_lb_regret max_regret max_ub max_ub_regret maybe_partial
measure min_activity min_degree min_dom_size min_dom_size_degree min_dom_size_weighted_degree min_impact
min_lb min_lb_regret min_ub min_ub_regret minizinc_bounds_propagator minizinc_value_propagator
most_constrained nSECcuts next no_cse no_output occurrence outdomain_max outdomain_median outdomain_min
outdomain_random output_only output_var print promise_commutative promise_ctx_antitone promise_ctx_monotone
promise_total prune random random_order restart_none reverse_input_order skip smallest time user_cut
value_propagation var_is_introduced
"""
_RESERVED_NAMES = frozenset((_KEYWORDS + _LIBRARY_IDENTIFIERS).split())
_RESERVED_PREFIX = re.compile(r"(?i:mzn_)|fzn_|[fn]MZN_|fMIP|X_INTRODUCED_|crosscount_")


def is_reserved(name: str) -> bool:
    return name in _RESERVED_NAMES or _RESERVED_PREFIX.match(name) is not None
