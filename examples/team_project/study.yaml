target: sex
strategy: kfold
metrics: [roc_auc, accuracy]
algorithms:
  - linear
  - team_models:shrunk_lda
