% Wrong symmetry breaking: some boards have no image whose first three queens move right.
include "queens.mzn";

constraint q[1] < q[2] /\ q[2] < q[3];
