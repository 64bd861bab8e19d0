data: penguins.csv
target: sex
algorithms: [linear, tree, forest, boosting]
