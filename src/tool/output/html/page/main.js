// The heading, and the controls that tie the chart, the graph and the table together.

function showHeading() {
  const kind = `Native Memory Tracking${data.isDiff ? ': change since a baseline' : ''}`;
  document.title = data.program === null ? kind : `${data.program} \u2013 ${kind}`;
  byId('program').textContent = data.program;
  byId('kind').textContent = kind;
  byId('heading').textContent = data.heading.join('\n');
}

// Those on missing names can be many and change no figure, so they are folded out of the others'
// way.
function showNotes() {
  const item = ({text}) => element('li', {}, `${text}.`);
  const isOnNames = note => note.code === 'unnamed_frames';
  const onNames = data.notes.filter(isOnNames);
  byId('notes').append(...data.notes.filter(note => !isOnNames(note)).map(item));
  if (data.history?.error)
    byId('notes').append(item({text: `the chart is incomplete: ${data.history.error}`}));
  byId('unnamed').hidden = onNames.length === 0;
  byId('unnamed').append(
    element('summary', {}, `Frames have no name in ${counted(onNames.length, 'module')}`),
    element('ul', {}, ...onNames.map(item)));
}

function showTotals() {
  const add = (title, figure, detail, color = '') => byId('totals').append(element(
    'div', {class: 'panel'}, element('dt', {}, title),
    element('dd', {}, element('b', {class: color}, figure), ' ', remark(detail))));
  const addSum = (title, list, key, detail) => {
    const {now, change} = list.sum(key);
    if (!data.isDiff)
      add(title, formatBytes(now), detail);
    else if (change === 0)
      add(title, formatBytes(now), 'unchanged');
    else
      add(title, formatSigned(change, formatBytes), `to ${formatBytes(now)}`, changeClass(change));
  };
  const {heap, mappings} = lists;
  addSum(
    data.isAtPeak ? 'Heap at the peak' : 'Live heap', heap, 'live',
    counted(heap.sum('blocks').now, 'block'));
  if (data.liveError !== null)
    add('Sampling error', `\u00b1 ${formatBytes(data.liveError)}`, 'of that estimate');
  if (data.peak !== null && !data.isAtPeak) {
    add(
      data.isDiff ? 'Peak of the target' : 'Peak', formatBytes(data.peak),
      data.peakError > 0 ? `\u00b1 ${formatBytes(data.peakError)}` : '');
  }
  addSum('Allocated in all', heap, 'allocated', counted(heap.sum('allocations').now, 'call'));
  if (mappings.length > 0)
    addSum(
      'Mappings, committed', mappings, 'committed',
      `${formatBytes(mappings.sum('live').now)} reserved`);
  if (data.rss !== null) add(data.isDiff ? 'RSS of the target' : 'RSS', formatBytes(data.rss), '');
}

class Page {
  constructor() {
    this.table = new Table();
    this.flame = new Flame(() => this.showSites());
    this.chart = data.history?.moments.length > 1 ? new Chart(data.history) : null;
    byId('width').hidden = byId('diff-key').hidden = !data.isDiff;
    byId('measure').append(...measures.map(measure => element('option', {}, measure.title)));
    byId('measure').selectedIndex = measures.findIndex(measure => measure.key === data.order);
    this.showMeasure();
    this.listen();
  }

  listen() {
    byId('measure').addEventListener('change', () => this.showMeasure());
    byId('width').addEventListener('change', () => this.showTree(true));
    byId('direction').addEventListener('change', () => this.showTree(false));
    byId('search').addEventListener('input', () => {
      this.findMatches();
      this.flame.draw();
      this.showSites();
    });
    document.addEventListener('keydown', event => {
      if (event.key !== '/' || event.target === byId('search')) return;
      event.preventDefault();
      byId('search').focus();
    });
    addEventListener('resize', () => this.redraw());
    darkScheme.addEventListener('change', () => this.redraw());
  }

  redraw() {
    this.flame.layOut();
    this.flame.draw();
    this.table.draw();
    this.chart?.draw();
  }

  showMeasure() {
    const previous = this.measure;
    this.measure = measures[byId('measure').selectedIndex];
    this.table.setMeasure(this.measure);
    this.chart?.show(this.measure.list === lists.mappings);
    this.findMatches();
    this.showTree(this.measure.list === previous?.list);
  }

  showTree(keepsZoom) {
    const byChange = data.isDiff && byId('width').value === 'change';
    this.flame.show(
      new Tree(this.measure, byId('direction').value, byChange), this.measure, keepsZoom);
  }

  findMatches() {
    const text = byId('search').value.trim();
    this.matches = text === '' ? null : search(this.measure.list, text);
    this.flame.matches = this.matches?.byLabel;
  }

  // The table has the sites under the zoomed frame that match the search.
  showSites() {
    const {list, key, format} = this.measure, {zoomed, tree} = this.flame, matches = this.matches;
    const sites =
      matches === null ? zoomed.sites : zoomed.sites.filter(site => matches.bySite[site]);
    const {now, change} = list.sum(key, sites), count = counted(list.countSites(sites), 'site');
    const figure = data.isDiff ? formatSigned(change, format)
                               : `${format(now)} (${formatShare(now, tree.root.now)})`;
    this.table.show(sites);
    byId('matched').textContent = matches === null ? '' : `${figure} in ${count}`;
    byId('site-count').textContent = count +
      (zoomed === tree.root ? '' : ` under ${labels[zoomed.label].name}`) +
      (matches === null ? '' : ', matching the search');
  }
}

showHeading();
showNotes();
showTotals();
const page = new Page();
