# How long should the opening range be, and how far away the target?
strategy: opening_range.strat
data: data/intraday.csv
params:
  minutes: [15, 30, 60]
  reward: 1..3 step 0.5
rank: sharpe
top: 10
