# The table is given on the command line, as the database's URL.
query: select * from renewals
target: churned
time: day
window: 30  # days to learn from, so that a model can follow a change
drop: customer
algorithms: [linear, naive-bayes]
metrics: log_loss
experiment: churn
