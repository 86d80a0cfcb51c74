# Which channels gave the most growth for their drawdown, up to 2019? Later years are kept back to test the answer.
strategy: turtle.strat
data: data/daily.csv
to: 2019-12-31
params:
  entry: {from: 20, to: 100, step: 10}
  leave: [5, 10, 20]
metrics: [trades, cagr_pct, max_drawdown_pct, calmar]
rank: calmar
where: trades >= 30
top: 10
