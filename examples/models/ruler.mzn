% The shortest ruler with n marks on which no two pairs of marks are equally far apart.
include "all_different.mzn";
int: n;
array[1..n] of var 0..n * n: mark;
constraint mark[1] = 0;
constraint forall(i in 2..n)(mark[i - 1] < mark[i]);
constraint all_different([mark[j] - mark[i] | i, j in 1..n where i < j]);
solve minimize mark[n];
