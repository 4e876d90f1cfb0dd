// N-Queens with a 2-D board of attacked squares, copied at each step.
#include <iostream>
#include <vector>

using Board = std::vector<std::vector<int>>;

long long count_from(Board attacked, int row) {
    int n = attacked.size();
    if (row == n) return 1;
    long long total = 0;
    for (int column = 0; column < n; column++) {
        if (attacked[row][column]) continue;
        Board next = attacked;
        for (int distance = 1; row + distance < n; distance++) {
            next[row + distance][column] = 1;
            if (column - distance >= 0) next[row + distance][column - distance] = 1;
            if (column + distance < n) next[row + distance][column + distance] = 1;
        }
        total += count_from(next, row + 1);
    }
    return total;
}

int main() {
    int n;
    std::cin >> n;
    std::cout << count_from(Board(n, std::vector<int>(n)), 0) << '\n';
}
