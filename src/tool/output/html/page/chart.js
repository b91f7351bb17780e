// Memory by category over time, stacked, with RSS as a line on the same axis.
//
// A moment's `shares` has two numbers for each of `categories`: live heap bytes, then committed
// bytes of mappings. It ends before the categories that first appear later.

const CHART_COLORS = ['#4c8fe0', '#ee9338', '#45ad7c', '#dc6470', '#9c7be0', '#3db4c4', '#c3aa35'];
const OTHERS_COLOR = '#8d97a5';
const CHART_MARGIN = {
  left: 62,
  right: 10,
  top: 10,
  bottom: 24
};
const TIME_LABEL_WIDTH = 130;
const SECONDS_A_DAY = 86400;
const TIME_STEPS =
  [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];

// In the reader's time zone.
function formatTime(ms, from, to) {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60000).toISOString();
  return local.replace('T', ' ').slice(from, to);
}

// The largest categories, and one sum of the others.
function chartSeries({categories, moments}, column) {
  const all =
    categories
      .map((name, i) => ({name, values: moments.map(moment => moment.shares[2 * i + column] ?? 0)}))
      .map(series => ({...series, most: Math.max(...series.values)}))
      .filter(series => series.most > 0)
      .sort((a, b) => b.most - a.most);
  const shown = CHART_COLORS.slice(0, all.length).map((color, i) => ({...all[i], color}));
  const others = all.slice(shown.length);
  if (others.length === 0) return shown;
  const values = moments.map((_, i) => others.reduce((sum, series) => sum + series.values[i], 0));
  return [...shown, {name: counted(others.length, 'other'), values, color: OTHERS_COLOR}];
}

class Chart {
  constructor(history) {
    this.history = history;
    this.moments = history.moments;
    this.canvas = byId('chart');
    const last = this.moments.length - 1;
    this.pointed = last;
    this.span = Math.max(1, this.moments[last].ms - this.moments[0].ms);
    byId('history').hidden = false;
    byId('chart-status').textContent = this.moments.length < history.count
      ? `${this.moments.length} of ${counted(history.count, 'moment')}`
      : counted(history.count, 'moment');
    this.canvas.addEventListener('pointermove', ({offsetX}) => {
      const distances = this.moments.map(moment => Math.abs(this.x(moment.ms) - offsetX));
      this.point(distances.indexOf(Math.min(...distances)));
    });
    onKeys(this.canvas, {
      ArrowLeft: () => this.point(this.pointed - 1),
      ArrowRight: () => this.point(this.pointed + 1),
      Home: () => this.point(0),
      End: () => this.point(last),
    });
  }

  show(ofMappings) {
    byId('chart-title').textContent =
      `${ofMappings ? 'Committed mappings' : 'Live heap'} over time`;
    this.series = chartSeries(this.history, ofMappings ? 1 : 0);
    const most = Math.max(
      1024,
      ...this.moments.map(
        (moment, i) =>
          Math.max(moment.rss, this.series.reduce((sum, series) => sum + series.values[i], 0))));
    this.step = 2 ** Math.ceil(Math.log2(most / 6));
    this.most = Math.ceil(most / this.step) * this.step;
    this.point(this.pointed);
  }

  x(ms) {
    const width = this.canvas.clientWidth - CHART_MARGIN.left - CHART_MARGIN.right;
    return CHART_MARGIN.left + width * (ms - this.moments[0].ms) / this.span;
  }

  y(bytes) {
    const height = this.canvas.clientHeight - CHART_MARGIN.top - CHART_MARGIN.bottom;
    return CHART_MARGIN.top + height * (1 - bytes / this.most);
  }

  point(index) {
    this.pointed = clamp(index, 0, this.moments.length - 1);
    const {ms, rss} = this.moments[this.pointed];
    const entry = (name, bytes, shape, color) => {
      const swatch = element('i', {class: `swatch ${shape}`});
      swatch.style.color = color;
      return element(
        'div', {}, swatch, element('span', {title: name}, name),
        bytes === null ? 'unknown' : formatBytes(bytes));
    };
    byId('legend').replaceChildren(
      element('b', {}, formatTime(ms, 0, 19)), entry('RSS', rss, 'line', 'inherit'),
      ...this.series.map(({name, values, color}) => entry(name, values[this.pointed], '', color)));
    this.draw();
  }

  drawAxes(context) {
    const start = this.moments[0].ms, left = this.x(start),
          width = this.x(start + this.span) - left;
    context.textAlign = 'right';
    for (let bytes = 0; bytes <= this.most; bytes += this.step) {
      context.fillStyle = themeColor('line');
      context.fillRect(left, Math.round(this.y(bytes)), width, 1);
      context.fillStyle = themeColor('faint');
      context.fillText(
        formatBytes(bytes).replace(/\.?0+ /, zeros => (zeros[0] === '.' ? ' ' : zeros)), left - 8,
        this.y(bytes));
    }
    const least = this.span / 1000 * TIME_LABEL_WIDTH / Math.max(width, 2 * TIME_LABEL_WIDTH);
    const seconds =
      TIME_STEPS.find(step => step >= least) ?? Math.ceil(least / SECONDS_A_DAY) * SECONDS_A_DAY;
    const from = this.span > SECONDS_A_DAY * 1000 ? 5 : 11,
          to = seconds < 1 ? 21
      : seconds < 60       ? 19
                           : 16;
    const step = seconds * 1000, zone = new Date(start).getTimezoneOffset() * 60000;
    context.textAlign = 'center';
    for (let ms = Math.ceil((start - zone) / step) * step + zone; ms <= start + this.span;
         ms += step) {
      const text = formatTime(ms, from, to), half = context.measureText(text).width / 2;
      context.fillRect(Math.round(this.x(ms)), this.y(0), 1, 4);
      context.fillText(text, Math.min(this.x(ms), this.canvas.clientWidth - half), this.y(0) + 15);
    }
  }

  draw() {
    const context = prepareCanvas(this.canvas), xs = this.moments.map(moment => this.x(moment.ms));
    this.drawAxes(context);
    let floor = xs.map(() => 0);
    for (const {values, color} of this.series) {
      const roof = floor.map((bytes, i) => bytes + values[i]);
      context.beginPath();
      xs.forEach((x, i) => context.lineTo(x, this.y(roof[i])));
      for (let i = xs.length; i-- > 0;) context.lineTo(xs[i], this.y(floor[i]));
      context.fillStyle = color;
      context.fill();
      floor = roof;
    }
    context.beginPath();
    this.moments.forEach(({rss}, i) => {
      if (rss !== null)
        context[this.moments[i - 1]?.rss === null ? 'moveTo' : 'lineTo'](xs[i], this.y(rss));
    });
    context.strokeStyle = context.fillStyle = themeColor('text');
    context.lineWidth = 2;
    context.stroke();
    context.globalAlpha = 0.5;
    context.fillRect(
      Math.round(xs[this.pointed]), CHART_MARGIN.top, 1, this.y(0) - CHART_MARGIN.top);
  }
}
