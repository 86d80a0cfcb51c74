// Walk-forward folds and the audit's verdicts.
