data: penguins.csv
target: sex
algorithms: [linear, splines, kernel, boosting, ensemble]
