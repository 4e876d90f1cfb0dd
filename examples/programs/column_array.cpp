// N-Queens with a 1-D array: columns[r] is the column of row r's queen.
#include <cstdlib>
#include <iostream>
#include <vector>

bool is_safe(const std::vector<int>& columns, int row) {
    for (int above = 0; above < row; above++) {
        int across = std::abs(columns[above] - columns[row]);
        if (across == 0 || across == row - above) return false;
    }
    return true;
}

long long count_from(std::vector<int> columns, int row) {
    int n = columns.size();
    if (row == n) return 1;
    long long total = 0;
    for (int column = 0; column < n; column++) {
        columns[row] = column;
        if (is_safe(columns, row)) total += count_from(columns, row + 1);
    }
    return total;
}

int main() {
    int n;
    std::cin >> n;
    std::cout << count_from(std::vector<int>(n), 0) << '\n';
}
