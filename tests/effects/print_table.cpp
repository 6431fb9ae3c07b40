// Prints the parameter table for table.py, a row a line, with enumerators as their numbers.
#include "slurm/parameter.hpp"

#include <iostream>

int main() {
    using slurmwright::Scope;
    for (const auto scope : {Scope::slurm, Scope::node, Scope::partition, Scope::cgroup, Scope::gres}) {
        for (const auto& row : slurmwright::parameters(scope)) {
            std::cout << row.name;
            for (const int number :
                 {static_cast<int>(scope), static_cast<int>(row.before_23_11), static_cast<int>(row.since_23_11),
                  static_cast<int>(row.needs_before_23_11), static_cast<int>(row.needs_since_23_11), row.since.year,
                  row.since.month, row.until.year, row.until.month, static_cast<int>(row.kind),
                  static_cast<int>(row.harms_srun)}) {
                std::cout << ' ' << number;
            }
            std::cout << '\n';
        }
    }
}
