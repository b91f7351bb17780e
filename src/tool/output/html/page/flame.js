// The flame graph, with its root at the top. The canvas is only as tall as what is in view.

const FRAME_HEIGHT = 20;
const MIN_FRAME_WIDTH = 1;
const MIN_LABEL_WIDTH = 36;
const MODULE_HUES = [30, 48, 208, 158, 10, 186, 82, 228];
const MATCH_HUE = 290, GREW_HUE = 4, SHRANK_HUE = 214;

function hashOf(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash >>> 8;
}

// A strength from 0 (grey) to 1, at which text stays readable in either scheme.
function tint(hue, strength) {
  return darkScheme.matches ? `hsl(${hue} ${52 * Math.sqrt(strength)}% ${24 + 13 * strength}%)`
                            : `hsl(${hue} ${85 * Math.sqrt(strength)}% ${89 - 17 * strength}%)`;
}

function fitText(context, text, width) {
  const full = context.measureText(text).width;
  if (full <= width) return text;
  let count = Math.floor(text.length * width / full);
  while (count > 0 && context.measureText(`${text.slice(0, count)}\u2026`).width > width) count--;
  return `${text.slice(0, count)}\u2026`;
}

class Flame {
  constructor(onZoom) {
    this.onZoom = onZoom;
    this.view = byId('flame-view');
    this.canvas = byId('flame');
    this.matches = null;
    this.hues = new Map();  // by module, given out as they are first drawn
    this.listenToPointer();
    this.listenToKeys();
    this.view.addEventListener('scroll', () => this.draw());
    byId('reset').addEventListener('click', () => {
      this.zoomTo(this.tree.root);
      this.view.focus();
    });
  }

  listenToPointer() {
    this.canvas.addEventListener(
      'mousemove', event => this.point(this.nodeAt(event) ?? this.zoomed));
    this.canvas.addEventListener('mouseleave', () => this.point(this.zoomed));
    this.canvas.addEventListener('click', event => {
      const node = this.nodeAt(event);
      if (node !== undefined) this.zoomTo(node);
    });
  }

  listenToKeys() {
    const beside = step => {
      const row = this.rows[this.pointed.depth] ?? [];
      return row[row.findIndex(box => box.node === this.pointed) + step]?.node;
    };
    const below = () =>
      this.rows[this.pointed.depth + 1]?.find(box => box.node.parent === this.pointed);
    onKeys(this.view, {
      ArrowLeft: () => this.walkTo(beside(-1)),
      ArrowRight: () => this.walkTo(beside(1)),
      ArrowUp: () => this.walkTo(this.pointed.parent),
      ArrowDown: () => this.walkTo(below()?.node),
      Enter: () => this.zoomTo(this.pointed),
      Escape: () => this.zoomTo(this.tree.root),
    });
  }

  show(tree, measure, keepsZoom) {
    this.tree = tree;
    this.measure = measure;
    this.zoomTo(keepsZoom ? tree.follow(this.zoomed) : tree.root);
  }

  zoomTo(node) {
    this.zoomed = this.pointed = node;
    byId('reset').disabled = node === this.tree.root;
    this.layOut();
    this.walkTo(node);
    this.onZoom(node);
  }

  // Fills `rows` with the boxes at each depth, from left to right.
  layOut() {
    const width = this.view.clientWidth, scale = width / this.zoomed.weight;
    this.rows = [];
    for (let node = this.zoomed; node !== null; node = node.parent)
      this.rows[node.depth] = [{node, x: 0, width}];
    for (let row = this.rows.at(-1); row.length > 0;) {
      const next = [];
      for (let {node, x} of row) {
        for (const child of this.tree.childrenOf(node)) {
          if (child.weight * scale < MIN_FRAME_WIDTH) break;
          next.push({node: child, x, width: child.weight * scale});
          x += child.weight * scale;
        }
      }
      if (next.length > 0) this.rows.push(next);
      row = next;
    }
    byId('flame-space').style.height = `${this.rows.length * FRAME_HEIGHT}px`;
    this.canvas.style.height = `${this.view.clientHeight}px`;
    // A scroll bar has come or gone. The rows are the same, bar slivers, so they are only scaled.
    const squeeze = this.view.clientWidth / width;
    for (const box of this.rows.flat()) {
      box.x *= squeeze;
      box.width *= squeeze;
    }
  }

  nodeAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.view.scrollTop) / FRAME_HEIGHT)];
    return row?.find(box => offsetX >= box.x && offsetX < box.x + box.width)?.node;
  }

  walkTo(node) {
    if (!node) return;
    const top = node.depth * FRAME_HEIGHT, view = this.view;
    view.scrollTop = clamp(view.scrollTop, top + 3 * FRAME_HEIGHT - view.clientHeight, top);
    this.pointed = null;
    this.point(node);
  }

  point(node) {
    if (node === this.pointed) return;
    this.pointed = node;
    this.describe(node);
    this.draw();
  }

  describe(node) {
    const {name, module} = labels[node.label], {format, title} = this.measure,
                 root = this.tree.root;
    const figures = data.isDiff ? `${formatSigned(node.change, format)}, now ${format(node.now)}`
                                : `${format(node.now)} (${formatShare(node.now, root.now)})`;
    const hint = root.weight > 0 ? 'Click a frame to zoom in, or use the arrows and Enter.'
      : data.isDiff              ? 'No site changed by this measure.'
                                 : 'Nothing to draw: try another measure.';
    byId('flame-status')
      .replaceChildren(
        element('b', {}, name), `${title}: ${figures}. `,
        remark(
          node === root       ? hint
            : module === null ? ''
                              : `In ${module}.`));
  }

  colorOf(node) {
    const {name, module} = labels[node.label];
    if (this.matches?.[node.label] && node.depth > 0) return tint(MATCH_HUE, 1);
    if (node.weight === 0) return tint(0, 0);
    if (data.isDiff)
      return tint(
        node.change > 0 ? GREW_HUE : SHRANK_HUE, Math.min(1, Math.abs(node.change) / node.weight));
    if (module === null) return tint(0, 0);
    if (!this.hues.has(module))
      this.hues.set(module, MODULE_HUES[this.hues.size % MODULE_HUES.length]);
    return tint(this.hues.get(module), 0.5 + hashOf(name) % 30 / 100);
  }

  draw() {
    const context = prepareCanvas(this.canvas), ink = themeColor('text'), top = this.view.scrollTop;
    const first = Math.floor(top / FRAME_HEIGHT);
    const count = Math.ceil(this.view.clientHeight / FRAME_HEIGHT) + 1;
    context.strokeStyle = ink;
    for (const {node, x, width} of this.rows.slice(first, first + count).flat()) {
      const y = node.depth * FRAME_HEIGHT - top, shown = width > 3 ? width - 1 : width;
      context.globalAlpha = node.depth < this.zoomed.depth ? 0.6 : 1;
      context.fillStyle = this.colorOf(node);
      context.fillRect(x, y, shown, FRAME_HEIGHT - 1);
      if (node === this.pointed && node.depth > 0)
        context.strokeRect(x + 0.5, y + 0.5, shown - 1, FRAME_HEIGHT - 2);
      if (width < MIN_LABEL_WIDTH) continue;
      context.fillStyle = ink;
      context.fillText(
        fitText(context, labels[node.label].name, width - 9), Math.round(x) + 4,
        y + FRAME_HEIGHT / 2);
    }
  }
}
