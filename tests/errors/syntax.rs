//! Syntax errors.

diagnoses!(pine_habits:
    "//@version=5\nstrategy(\"Cross\")\nlength = input.int(20)\nfast = ta.sma(close, length)\nlong when fast > close",
    "let a = ta.sma(close, 20)\nlong when crossover(a, close) && close > 0\nshort when crossunder(a, close)",
    "var total = 0\ntotal := total + 1\nlong when total > 3",
    "let a = close > open ? 1 : 0\nlet b = na(close)\nlet c = request.security(x, \"D\", close)",
    "gap(x) => x - x[1]\nlong when gap(close) > 0 || !false\nexit when strategy.position_size > 0",
);

diagnoses!(python_habits:
    "def gap(x):\n    return x - x.shift(1)",
    "let a = close.rolling(20).mean()\nlet b = close ** 2\nlet c = 1 if a > b else 0\nlet d = close.shift(1)",
    "long when (close > open) & (volume > 0)\nshort when sma(close, n=20) > 0\nexit when True",
    "param n = 5 in range(5, 50)\nlet k = bar_index % 2\nlong when 1 < close < 2",
);

diagnoses!(traders_habits:
    "long when close crosses above sma(close, 20)\nshort when hour >= 9:30\nstop_loss = 2%\ntake_profit: 4%",
    "go long when true\nfee 5bps\ncash 100k\nleverage 2\nexit when pnl > 2% or weekday == friday",
);

diagnoses!(equals_for_comparison: "long when position = 0", "long when close => open", "let a == 1");

diagnoses!(letter_case: "LONG WHEN close > open\nlong When close > open\nlong when Close > open AND true\nfill Close",
    "let a = IF close > open then 1 else 0\nlong when SMA(close, 3) > a",
);

diagnoses!(pasted_characters:
    "long when close \u{2265} open\nlet a = close \u{2013} open\nlet b = closed(\u{201c}1h\u{201d}, close)",
    "timezone 'UTC'\nlet a = 1 \u{1b}[2J]\nlet b = \u{1f600}",
);

diagnoses!(unfinished_statements:
    "long close > open\nshort if close < open\nexit\nstop_loss\nfill\nflat at close\nsession 9..16",
    "let a = close +\n  open\nlong when a > 0\n  and close > 1",
    "let a = if close > open then 1\nlet b = if close > open 1 else 0\nlet if = 3\nfn f x = 1",
    "stoploss 2%\nsize 5 unit\nfee 0,1%\ncash 10,000\nslippage 1 %\ntrailing_stop at low",
    "param n\nparam m = 5 in 1, 2\nparam k = 5 in []\nparam j = 1 + 2",
);

diagnoses!(brackets:
    "let a = sma(close, 20\nlong when a > clse\nshort when a < close)",
    "let a = close[1)\nlet b = sma(close 20)\nlet c = ()",
);

diagnoses!(blocks:
    "fn f(x) = {\n  let y = x\nlong when f(close) > 0",
    "fn f(x) = {\n  let y = x\n}",
    "fn f(x) = {\n  x + 1\n  let y = x\n  y\n}",
    "fn f(x) {\n  y = x\n  return y\n}\nlong when f(close) > 0",
    "fn f(x) = {\n  x",
    "long when true\n}",
);

diagnoses!(literals:
    "let a = closed(1H, close)\nlet b = closed(1.5h, close)\nlet c = closed(36h, close)\nlet d = closed(0m, close)",
    "let a = closed(1M, close)\nlet b = 2close\nlet c = 1e999\ncash 10_000\nsession 09:60..25:00",
);
