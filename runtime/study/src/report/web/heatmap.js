// The grid: a heatmap over any two params, bars over one, the best rows, and the winner on each symbol.

const [COUNT, MEAN, BEST, BEST_ROW] = [0, 1, 2, 3];
const LOWER_IS_BETTER = ["max_drawdown_pct", "fees_paid", "ruined"];
const MAX_LABELLED_CELLS = 300;

const rankOf = ({ rank, across }) => (across ? `the ${across} symbol's ${rank}` : rank);

/** Red and green meet at 0 where a figure has a sign. The ends pass over the most extreme cells of a large map. */
function colourScale(values, { name, lowestFirst }) {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  const tail = Math.floor(sorted.length / 400);
  const [min, max] = [sorted[tail] ?? 0, sorted[sorted.length - 1 - tail] ?? 0];
  const [low, high] = lowestFirst ? [theme.gain, theme.loss] : [theme.loss, theme.gain];
  const hasSign = SIGNED.includes(name) || min < 0;
  const colour = value => {
    const pale = Math.max(min, Math.min(max, 0));
    const strength = Math.abs(value - pale) / (Math.max(max - pale, pale - min) || 1);
    const full = hasSign ? (value < 0 ? low : high) : lowestFirst ? theme.loss : theme.accent;
    return echarts.color.lerp(Math.min(1, strength * 0.9 + (pale === 0 ? 0 : 0.1)), [theme.neutral, full]);
  };
  const stops = Array.from({ length: 41 }, (_, at) => colour(min + ((max - min) * at) / 40));
  return { min, max: max > min ? max : min + 1e-9, stops };
}

function drawHeatmap(grid) {
  const { axes, metrics, maps, rows, axes_left_out } = grid.heatmap;
  const rank = { name: grid.rank, lowestFirst: grid.lowest_first };
  const isCrowded = maps.at(-1).cells.some(cell => cell?.[COUNT] > 1) || axes.length > 1;
  const measures = [
    { ...rank, at: BEST, text: `${labelOf(grid.rank)}${isCrowded ? ", best" : ""}` },
    ...(isCrowded ? [{ ...rank, at: MEAN, text: `${labelOf(grid.rank)}, average` }] : []),
    ...metrics.map((name, at) => ({ name, lowestFirst: LOWER_IS_BETTER.includes(name), at: BEST_ROW + axes.length + at, text: labelOf(name) }))
      .filter(it => it.name !== grid.rank),
  ];
  const names = axes.map((name, at) => [at, name]);
  const [acrossLabel, across] = chooser("Across", names, 0, draw);
  const [upLabel, up] = chooser("Up", [...names, [-1, "(none)"]], axes.length > 1 ? 1 : -1, draw);
  const [measureLabel, measure] = chooser("Show", measures.map((it, at) => [at, it.text]), 0, draw);
  const card = section("heatmap", "Across the grid", axes.length > 1 && [acrossLabel, upLabel], measureLabel);
  const chart = chartIn(card, axes.length > 1 ? 430 : 300);
  const note = card.appendChild(el("p.note"));

  function describe(cell, title) {
    const isMerged = cell[COUNT] > 1;
    const best = axes.map((name, at) => `${name}=${cell[BEST_ROW + at]}`).join(", ");
    return tip(title, [
      ...(isMerged ? [["Combinations", whole(cell[COUNT])], [`${labelOf(grid.rank)}, average`, metric(grid.rank, cell[MEAN])]] : []),
      ...(best === title ? [] : [[isMerged ? "The best of them" : "Combination", best]]),
      ...measures.filter(it => it.at !== MEAN).map(it => [labelOf(it.name), metric(it.name, cell[it.at])]),
    ]);
  }

  function draw() {
    const [x, y, shown] = [+across.value, up.value === across.value ? -1 : +up.value, measures[measure.value]];
    const isFlipped = y >= 0 && y < x;
    const map = maps.find(it => it.across.axis === (isFlipped ? y : x) && (it.up?.axis ?? -1) === (isFlipped ? x : y));
    const sides = isFlipped ? [map.up, map.across] : [map.across, map.up].filter(Boolean);
    const width = map.across.labels.length;
    const points = map.cells.flatMap((cell, at) => {
      const place = [at % width, Math.floor(at / width)];
      return cell?.[shown.at] == null ? [] : [{ cell, place: isFlipped ? place.reverse() : place, value: cell[shown.at] }];
    });
    const isWinner = ({ place }) => sides.every((side, at) => side.winner === place[at]);
    const outline = point => (isWinner(point) ? { borderColor: theme.text, borderWidth: 2 } : {});
    const title = ({ place }) => sides.map((side, at) => `${axes[side.axis]}=${side.labels[place[at]]}`).join(", ");
    const category = (side, nameGap) => axis({ type: "category", name: axes[side.axis], nameGap, data: side.labels, splitLine: { show: false } });
    const text = value => metricText(shown.name, value);
    const { min, max, stops } = colourScale(points.map(point => point.value), shown);
    const isLabelled = map.cells.length <= MAX_LABELLED_CELLS && chart.getWidth() / sides[0].labels.length > 60 && sides[1]?.labels.length <= 22;
    const winner = points.find(isWinner);
    // An infinite bar is drawn a little past the longest of the others.
    const longest = 1.2 * points.reduce((most, it) => (Number.isFinite(it.value) ? Math.max(most, Math.abs(it.value)) : most), 0) || 1;
    const plot = y < 0 ? {
      yAxis: axis({ type: "value" }, { formatter: precise }),
      series: [{
        type: "bar", barMaxWidth: 60,
        data: points.map(it => ({ value: [it.place[0], Math.max(-longest, Math.min(longest, it.value))], itemStyle: { color: it.value < 0 ? theme.loss : theme.accent, ...outline(it) } })),
      }],
    } : {
      yAxis: category(sides[1], 44),
      visualMap: {
        min, max, inRange: { color: stops }, seriesIndex: 0, right: 0, top: "middle", itemHeight: 220, itemWidth: 12, hoverLink: false,
        text: [(points.some(it => it.value > max) ? "≥ " : "") + text(max), (points.some(it => it.value < min) ? "≤ " : "") + text(min)], textStyle: { color: theme.quiet, fontSize: 11 },
      },
      series: [{
        type: "heatmap", progressive: 0, data: points.map(it => [...it.place, Math.max(min, Math.min(max, it.value))]),
        label: { show: isLabelled, color: theme.text, fontSize: 11, formatter: ({ dataIndex }) => text(points[dataIndex].value) },
        itemStyle: isLabelled ? { borderColor: theme.card, borderWidth: 1 } : {},
      }, {
        type: "custom", silent: true, z: 5, clip: false, data: winner ? [winner.place] : [],
        renderItem: (_, api) => {
          const [[left, top], [width, height]] = [api.coord(winner.place), api.size([1, 1]).map(it => Math.max(it, 8))];
          return { type: "rect", shape: { x: left - width / 2, y: top - height / 2, width, height }, style: { fill: "none", stroke: theme.text, lineWidth: 2 } };
        },
      }],
    };
    chart.setOption({
      ...chartOptions({ formatter: ({ dataIndex }) => describe(points[dataIndex].cell, title(points[dataIndex])) }),
      grid: { left: 8, right: y < 0 ? 8 : 84, top: 8, bottom: 8 },
      xAxis: category(sides[0], 28),
      ...plot,
    }, { notMerge: true });
    note.textContent = [
      winner && "The winner is outlined. A broad area of good results is more believable than a lone peak.",
      points.some(it => it.cell[COUNT] > 1) && (shown.at === MEAN ? "Each cell averages the combinations in it." : `Each cell shows its best combination by ${rankOf(grid)}.`),
      points.length < map.cells.length && "A gap has no figure: nothing there was run and ranked, or it is undefined.",
      grid.across && `Every figure is the ${grid.across} over the symbols.`,
      grid.search && "Only what the search tried is here, so a cell's best may have been missed.",
      ...sides.map(side => side.span > 1 && `Thinned: ${whole(side.span)} values of ${axes[side.axis]} share a cell.`),
      rows < grid.combinations && `The sweep was resumed, and this covers only the last ${whole(rows)} of its ${whole(grid.combinations)} combinations.`,
      axes_left_out > 0 && `Not offered: the last ${counted(axes_left_out, "param")}.`,
    ].filter(Boolean).join(" ");
  }
  draw();
}

function drawGrid(grid) {
  if (grid.heatmap && grid.ranked > 0 && !grid.is_undefined) drawHeatmap(grid);
  const [shown, filter] = [grid.top.rows.length, grid.where ? ` where ${grid.where}` : ""];
  const caption = grid.is_undefined
    ? `There is no winner: ${rankOf(grid)} is undefined for every combination${filter}. They are in grid order.`
    : shown === 0
    ? `${counted(grid.ranked, "combination")} ranked${filter}, and none to show.`
    : `The best ${whole(shown)} of ${whole(grid.ranked)}${filter}, by ${rankOf(grid)}, ${grid.lowest_first ? "lowest" : "highest"} first.`;
  section("ranking", "Best combinations").append(el("p.note", caption), shown > 0 ? numberedTable(grid.top, { pageRows: 20 }) : "");
}

function drawSymbols({ rows, count, overall }, { across }) {
  const names = Object.keys(overall);
  const columns = [
    { name: "Symbol", value: row => row.name },
    ...names.map(name => ({ name: labelOf(name), value: row => row.metrics[name], show: value => metric(name, value) })),
    ...(names.includes("return_pct") ? [{ name: "Buy and hold", value: row => row.held_return, show: value => metric("return_pct", value) }] : []),
  ];
  const total = el("tr", columns.map(({ value, show = String }) => el("td", show(value({ name: across, metrics: overall })))));
  const list = table(columns, rows);
  list.querySelector("table").append(el("tfoot", total));
  section("symbols", "The winner on each symbol").append(list,
    el("p.note", rows.length < count && `Thinned: only the first ${whole(rows.length)} of the ${whole(count)} symbols are listed.`));
}
