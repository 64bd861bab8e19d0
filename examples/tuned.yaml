data: penguins.csv
target: body_mass_g
strategy: kfold
metrics: [mae, r2]
margin: 25
final_test: 0.2
algorithms:
  - linear
  - use: knn
    variants: {n_neighbors: [3, 15]}
  - use: tree
    search:
      grid: {max_depth: [2, 4, 8], min_samples_leaf: [1, 10]}
