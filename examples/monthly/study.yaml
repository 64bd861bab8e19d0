# The table is given on the command line, as the database's URL.
query: select * from renewals
target: churned
time: day
window: 14  # days to learn from, so that a model can follow a change
folds: 20  # the latest twenty days test, since the question is which model is better now
horizon: 1
drop: customer
algorithms: [linear, naive-bayes]
metrics: log_loss
experiment: churn
