from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

shrunk_lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
