// The tree behind the flame graph. A node's children are found when they are first asked for, so
// the cost follows what is wide enough to be seen.

const NO_LABEL = -1;
const ROOT_LABEL = labelOf('all');
const TRUNCATED_LABEL = labelOf('[truncated stacks]');

// Each direction gives the label at a depth of a site's path, or NO_LABEL past its end. A site with
// no stack goes by its category.
const DIRECTIONS = {
  callers(list, site, depth) {
    const start = list.starts[site], count = list.starts[site + 1] - start;
    if (count === 0) return depth === 0 ? list.categoryLabels[site] : NO_LABEL;
    if (list.ends[site] !== 0 && depth-- === 0) return TRUNCATED_LABEL;
    return depth < count ? callLabels[list.calls[start + depth]] : NO_LABEL;
  },
  allocators(list, site, depth) {
    const end = list.starts[site + 1], count = end - list.starts[site];
    if (count === 0) return depth === 0 ? list.categoryLabels[site] : NO_LABEL;
    if (depth < count) return callLabels[list.calls[end - 1 - depth]];
    return depth === count && list.ends[site] !== 0 ? TRUNCATED_LABEL : NO_LABEL;
  },
  categories(list, site, depth) {
    if (depth === 0) return list.categoryLabels[site];
    const hasStack = list.starts[site + 1] > list.starts[site];
    return hasStack ? DIRECTIONS.allocators(list, site, depth - 1) : NO_LABEL;
  },
};

class Tree {
  // With `byChange`, a site weighs as much as it changed, either way: what is gone still shows.
  constructor({list, key}, direction, byChange) {
    this.list = list;
    this.labelAt = DIRECTIONS[direction];
    this.sizes = list.now[key];
    this.changes = this.sizes.map((_, site) => list.change(key, site));
    this.weights = byChange ? this.changes.map(Math.abs) : this.sizes;
    this.root = this.makeNode(ROOT_LABEL, null, list.all());
  }

  // A node has the sites that weigh nothing too, so that its figures are whole.
  makeNode(label, parent, sites) {
    let weight = 0, now = 0, change = 0;
    for (let i = 0; i < sites.length; i++) {
      weight += this.weights[sites[i]];
      now += this.sizes[sites[i]];
      change += this.changes[sites[i]];
    }
    const depth = parent === null ? 0 : parent.depth + 1;
    return {label, parent, depth, sites, weight, now, change, children: null};
  }

  // The heaviest first.
  childrenOf(node) {
    if (node.children !== null) return node.children;
    const groups = new Map();
    let lastLabel = null, group = null;
    for (let i = 0; i < node.sites.length; i++) {
      const label = this.labelAt(this.list, node.sites[i], node.depth);
      if (label !== lastLabel) {
        if (!groups.has(label)) groups.set(label, []);
        group = groups.get(label);
        lastLabel = label;
      }
      group.push(node.sites[i]);
    }
    groups.delete(NO_LABEL);
    const shared = sites => (sites.length === node.sites.length ? node.sites : sites);
    node.children =
      Array.from(groups, ([label, sites]) => this.makeNode(label, node, shared(sites)))
        .filter(child => child.weight > 0)
        .sort((a, b) => b.weight - a.weight || a.label - b.label);
    return node.children;
  }

  // The deepest node on the path that leads to a node of another tree with this direction.
  follow(other) {
    const path = [];
    for (; other.parent !== null; other = other.parent) path.unshift(other.label);
    let node = this.root;
    for (const label of path) {
      const child = this.childrenOf(node).find(candidate => candidate.label === label);
      if (child === undefined) break;
      node = child;
    }
    return node;
  }
}
