// The report's data, which html.c writes.
//
// `texts` holds each string once; others refer to it by index, or by -1 for none. A call is
// [function, module, file, line, inlined, offset in hex]. A list's `rows` is one array of numbers,
// with for each site: its FIGURES; in a diff, the baseline's; its category; its index in `ends`;
// how many stacks it stands for; how many outer calls it shares with the site before; how many more
// it has; and those, outermost first.

const data = JSON.parse(byId('data').textContent);
const FIGURES = ['live', 'blocks', 'allocated', 'allocations', 'peak', 'committed'];

// What the flame graph tells apart: a function in a module, or a heading that stands for none.
const labels = [];
const labelNumbers = new Map();

function labelOf(name, module = null) {
  const key = module === null ? name : `${name}\n${module}`;
  if (!labelNumbers.has(key)) labelNumbers.set(key, labels.push({name, module}) - 1);
  return labelNumbers.get(key);
}

const baseName = path => path.slice(path.lastIndexOf('/') + 1);

const calls = data.calls.map(([functionText, moduleText, fileText, line, inlined, offset]) => {
  const path = data.texts[moduleText];
  const module = path === undefined ? 'generated code' : baseName(path);
  const place = offset === null ? module : `${module}+0x${offset}`;
  const name = data.texts[functionText] ?? (path === undefined ? '[generated code]' : place);
  const file = data.texts[fileText], isNamed = functionText >= 0;
  return {name, isNamed, path, place, file, line, inlined, label: labelOf(name, module)};
});
const callLabels = Int32Array.from(calls, call => call.label);

// The sites of one kind, by column. A site is an index; what --top left out is one more, the last.
class SiteList {
  constructor({count, rows, omitted, omittedFigures}) {
    const columns = () =>
      Object.fromEntries(FIGURES.map(key => [key, new Float64Array(this.length)]));
    this.omitted = omitted;
    this.length = count + (omitted > 0 ? 1 : 0);
    this.now = columns();
    this.before = columns();
    this.categoryLabels = new Int32Array(this.length);
    this.ends = new Uint8Array(this.length);
    this.stackCounts = new Uint32Array(this.length);
    // The calls of a site are those of `calls` from starts[site] to before starts[site + 1].
    this.starts = new Uint32Array(this.length + 1);
    this.calls = new Uint32Array(rows.length);

    for (let site = 0, next = 0; site < count; site++) {
      next = this.readFigures(site, rows, next);
      this.categoryLabels[site] = labelOf(data.texts[rows[next++]]);
      this.ends[site] = rows[next++];
      this.stackCounts[site] = rows[next++];
      next = this.readStack(site, rows, next);
    }
    if (omitted > 0) {
      this.readFigures(count, omittedFigures, 0);
      this.categoryLabels[count] = labelOf(`[${counted(omitted, 'other site')}]`);
      this.starts[count + 1] = this.starts[count];
    }
  }

  readFigures(site, numbers, next) {
    for (const side of data.isDiff ? [this.now, this.before] : [this.now])
      for (const key of FIGURES) side[key][site] = numbers[next++];
    return next;
  }

  readStack(site, rows, next) {
    const shared = rows[next++], own = rows[next++], start = this.starts[site];
    const end = this.starts[site + 1] = start + shared + own;
    if (end > this.calls.length) {
      const larger = new Uint32Array(2 * end);
      larger.set(this.calls);
      this.calls = larger;
    }
    if (shared > 0)
      this.calls.copyWithin(start, this.starts[site - 1], this.starts[site - 1] + shared);
    for (let i = start + shared; i < end; i++) this.calls[i] = rows[next++];
    return next;
  }

  all() { return new Uint32Array(this.length).map((_, site) => site); }
  // Outside a diff, what was before is zero.
  change(key, site) { return this.now[key][site] - this.before[key][site]; }
  category(site) { return labels[this.categoryLabels[site]].name; }

  sum(key, sites = this.all()) {
    const now = this.now[key], before = this.before[key], sum = {now: 0, change: 0};
    for (const site of sites) {
      sum.now += now[site];
      sum.change += now[site] - before[site];
    }
    return sum;
  }

  // Innermost first.
  stack(site) {
    const numbers = this.calls.subarray(this.starts[site], this.starts[site + 1]);
    return Array.from(numbers, number => calls[number]).reverse();
  }

  name(site) {
    const end = this.starts[site + 1];
    return end > this.starts[site] ? calls[this.calls[end - 1]].name : this.category(site);
  }

  countSites(sites) {
    const hasSum = this.omitted > 0 && sites.includes(this.length - 1);
    return sites.length + (hasSum ? this.omitted - 1 : 0);
  }
}

const lists =
  Object.fromEntries(Object.entries(data.lists).map(([name, list]) => [name, new SiteList(list)]));

function offeredMeasures() {
  const {heap, mappings, arenas} = lists;
  const estimated = data.arenasAreEstimates ? ' (estimated)' : '';
  const bytes = (list, key, title, column) => ({list, key, title, column, format: formatBytes});
  const count = (list, key, title, column) => ({list, key, title, column, format: formatCount});
  return [
    data.isAtPeak ? bytes(heap, 'live', 'Bytes at the peak', 'At peak')
                  : bytes(heap, 'live', 'Live bytes', 'Live'),
    count(heap, 'blocks', data.isAtPeak ? 'Blocks at the peak' : 'Live blocks', 'Blocks'),
    data.hasPeak && !data.isAtPeak && bytes(heap, 'peak', 'Bytes at the peak', 'At peak'),
    bytes(heap, 'allocated', 'Allocated bytes', 'Allocated'),
    count(heap, 'allocations', 'Allocations', 'Calls'),
    bytes(mappings, 'committed', 'Committed mappings', 'Committed'),
    bytes(mappings, 'live', 'Reserved mappings', 'Reserved'),
    count(mappings, 'blocks', 'Count of mappings', 'Count'),
    bytes(arenas, 'live', `Arena bytes in use${estimated}`, 'Live'),
    count(arenas, 'blocks', `Arena blocks in use${estimated}`, 'Blocks'),
  ].filter(measure => measure && (measure.list === heap || measure.list.length > 0));
}

const measures = offeredMeasures();
const measuresOf = list => measures.filter(measure => measure.list === list);

// What holds the text, in any case: flags by label for the graph, and by site of the list.
function search(list, text) {
  const wanted = text.toLowerCase();
  const holds = name => name != null && name.toLowerCase().includes(wanted);
  const byLabel = Uint8Array.from(labels, label => holds(label.name) || holds(label.module));
  const byCall = Uint8Array.from(calls, call => byLabel[call.label] || holds(call.file));
  const bySite = new Uint8Array(list.length);

  byCall.forEach((isMatch, call) => {
    byLabel[callLabels[call]] |= isMatch;
  });
  for (let site = 0; site < list.length; site++) {
    let isMatch = byLabel[list.categoryLabels[site]];
    for (let i = list.starts[site]; !isMatch && i < list.starts[site + 1]; i++)
      isMatch = byCall[list.calls[i]];
    bySite[site] = isMatch;
  }
  return {byLabel, bySite};
}
