% Keeps one board of each mirror pair.
include "queens.mzn";

constraint q[1] < q[n];
