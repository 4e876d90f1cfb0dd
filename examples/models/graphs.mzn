% The simple graphs on n labelled vertices.
int: n;
array[1..n, 1..n] of var 0..1: edge;

constraint forall(i in 1..n)(edge[i, i] = 0);
constraint forall(i, j in 1..n where i < j)(edge[i, j] = edge[j, i]);
