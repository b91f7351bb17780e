// The table of sites, of which only the rows in view exist, and the stack of the chosen one.

const ROW_HEIGHT = 26;  // as in page.css
const HEADER_HEIGHT = 30;
const MAX_TABLE_HEIGHT = 8e6;  // browsers allow an element not much more
const CALLERS_SHOWN = 4;

function describeFigure({list, key, format}, site) {
  const exact = format === formatBytes ? bytes => counted(bytes, 'byte') : formatCount;
  const change = list.change(key, site), now = exact(list.now[key][site]);
  if (!data.isDiff || change === 0) return [now];
  return [
    now, ' ',
    element('span', {class: changeClass(change)}, `(${formatSigned(change, formatCount)})`)
  ];
}

const sourceOf = ({file, line}) => baseName(file) + (line > 0 ? `:${line}` : '');

function describeCall(call) {
  const {name, isNamed, path, place, file, inlined} = call;
  const source = file === undefined ? '' : `${sourceOf(call)} in `;
  const where = remark(`${source}${place}${inlined ? ' (inlined)' : ''}`);
  const title = [file, path].filter(Boolean).join('\n');
  return element('li', {title}, element('b', {}, name), isNamed || source ? where : '');
}

function describeSite(list, site) {
  const pair = (term, ...value) => [element('dt', {}, term), element('dd', {}, ...value)];
  const end = data.ends[list.ends[site]], stacks = list.stackCounts[site];
  return [
    element(
      'dl', {}, ...pair('Category', list.category(site)),
      ...measuresOf(list).flatMap(
        measure => pair(measure.title, ...describeFigure(measure, site)))),
    element('ol', {}, ...list.stack(site).map(describeCall)),
    element('p', {class: 'remark'}, end === null ? '' : `Stack truncated: ${end}.`),
    element(
      'p', {class: 'remark'},
      stacks > 1 ? `One of ${formatCount(stacks)} stacks through these functions.` : ''),
  ];
}

// Callers with no name would fill the cell and say nothing, so each run of them is an ellipsis.
function siteCell(list, site) {
  const [first, ...callers] = list.stack(site);
  const names = callers.filter((call, i) => call.isNamed || i === 0 || callers[i - 1].isNamed)
                  .map(call => (call.isNamed ? call.name : '\u2026'));
  const source = first?.file === undefined ? '' : ` ${sourceOf(first)}`;
  const rest = [source, ...names.slice(0, CALLERS_SHOWN)].join(' \u2039 ');
  return [element('b', {}, list.name(site)), rest];
}

// A column has a title, a `value` to sort by, and the `cell` that shows it. A narrow window drops
// those of the class "extra", and then "minor".
function columnsFor(chosen) {
  const list = chosen.list;
  const figure = ({key, format, column}, rank) => ({
    title: column,
    class: rank,
    value: site => list.now[key][site],
    cell: site => [format(list.now[key][site])],
  });
  const change = site => list.change(chosen.key, site);
  const changeColumn = {
    title: 'Change',
    class: '',
    value: change,
    cell: site => [element(
      'span', {class: changeClass(change(site))}, formatSigned(change(site), chosen.format))],
  };
  const others = measuresOf(list).filter(measure => measure !== chosen);
  return [
    ...(data.isDiff ? [changeColumn] : []),
    figure(chosen, data.isDiff ? 'minor' : ''),
    {
      title: 'Site',
      class: 'site',
      isText: true,
      value: site => list.name(site),
      cell: site => siteCell(list, site)
    },
    {
      title: 'Category',
      class: 'category minor',
      isText: true,
      value: site => list.category(site),
      cell: site => [list.category(site)]
    },
    ...others.map(
      (measure, i) => figure(measure, i < (data.isDiff ? 1 : 2) ? 'minor' : 'minor extra')),
  ];
}

class Table {
  constructor() {
    this.view = byId('table');
    this.sites = [];
    const page = () => Math.floor(this.room() / ROW_HEIGHT);
    this.view.addEventListener('scroll', () => this.draw());
    byId('rows').addEventListener('click', event => {
      const row = event.target.closest('.row');
      if (row === null) return;
      this.choose(Number(row.ariaRowIndex) - 2);
      byId('stack').firstChild.scrollIntoView({block: 'nearest'});
    });
    onKeys(this.view, {
      ArrowUp: () => this.choose(this.chosen - 1),
      ArrowDown: () => this.choose(this.chosen + 1),
      PageUp: () => this.choose(this.chosen - page()),
      PageDown: () => this.choose(this.chosen + page()),
      Home: () => this.choose(0),
      End: () => this.choose(this.sites.length - 1),
      Enter: () => byId('stack').focus(),
    });
  }

  // `show` must follow.
  setMeasure(measure) {
    this.list = measure.list;
    this.columns = columnsFor(measure);
    byId('columns').replaceChildren(...this.columns.map(column => {
      const button = element('button', {}, column.title);
      button.addEventListener('click', () => {
        this.sortBy(
          column, column === this.sortColumn ? !this.isAscending : Boolean(column.isText));
        this.show(this.sites);
      });
      return column.header = element('div', {role: 'columnheader', class: column.class}, button);
    }));
    this.sortBy(this.columns[0], false);
  }

  // Orders the whole list once, so that a search or a zoom only has to pick from it.
  sortBy(column, isAscending) {
    const all = this.list.all(), values = Array.from(all, column.value),
          sign = isAscending ? 1 : -1;
    const keys = column.isText ? values.map(text => text.toLowerCase()) : values;
    this.sortColumn?.header.removeAttribute('aria-sort');
    column.header.ariaSort = isAscending ? 'ascending' : 'descending';
    this.sortColumn = column;
    this.isAscending = isAscending;
    this.order = Array.from(all).sort(
      (a, b) =>
        (keys[a] < keys[b]     ? -sign
           : keys[a] > keys[b] ? sign
                               : 0));
  }

  show(sites) {
    const isShown = new Uint8Array(this.list.length);
    for (const site of sites) isShown[site] = 1;
    this.sites = this.order.filter(site => isShown[site]);
    this.view.ariaRowCount = sites.length + 1;
    this.height = Math.min(sites.length * ROW_HEIGHT, MAX_TABLE_HEIGHT);
    byId('table-space').style.height = `${this.height}px`;
    this.choose(0);
  }

  room() { return this.view.clientHeight - HEADER_HEIGHT; }

  // Pixels of rows for each pixel scrolled: 1 unless the table is at its greatest height.
  speed() {
    if (this.height < MAX_TABLE_HEIGHT) return 1;
    return (this.sites.length * ROW_HEIGHT - this.room()) / (this.height - this.room());
  }

  choose(index) {
    this.chosen = clamp(index, 0, this.sites.length - 1);
    const top = this.chosen * ROW_HEIGHT, speed = this.speed(), site = this.sites[this.chosen];
    this.view.scrollTop =
      clamp(this.view.scrollTop * speed, top + ROW_HEIGHT - this.room(), top) / speed;
    byId('stack').replaceChildren(
      ...(site === undefined ? [remark('No site to show.')] : describeSite(this.list, site)));
    byId('stack').scrollTop = 0;
    this.draw();
  }

  makeRow(site, index) {
    const cells = this.columns.map(
      column => element('div', {role: 'gridcell', class: column.class}, ...column.cell(site)));
    return element(
      'div', {
        id: `row-${index}`,
        class: 'row',
        role: 'row',
        'aria-rowindex': index + 2,
        'aria-selected': index === this.chosen
      },
      ...cells);
  }

  draw() {
    const scrolled = this.view.scrollTop, top = scrolled * this.speed();
    const first = Math.floor(top / ROW_HEIGHT), count = Math.ceil(this.room() / ROW_HEIGHT) + 2;
    byId('rows').style.top = `${scrolled - top % ROW_HEIGHT}px`;
    byId('rows').replaceChildren(
      ...this.sites.slice(first, first + count).map((site, i) => this.makeRow(site, first + i)));
    this.view.setAttribute('aria-activedescendant', byId(`row-${this.chosen}`)?.id ?? '');
  }
}
