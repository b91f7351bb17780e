'use strict';
// Figures as text, and elements. Users' text reaches the page as text nodes alone, never as markup.

const byId = id => document.getElementById(id);
const darkScheme = matchMedia('(prefers-color-scheme: dark)');
const themeColor = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const remark = text => element('span', {class: 'remark'}, text);
const countFormat = new Intl.NumberFormat('en-US');
const formatCount = count => (Number.isSafeInteger(count) ? '' : '~') + countFormat.format(count);
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

// KB is 1,024 bytes, as in the text report.
function formatBytes(bytes) {
  const units = ['B', 'KB', 'MB', 'GB', 'TB', 'PB', 'EB'];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit === 0 || bytes >= 100 ? 0 : bytes >= 10 ? 1 : 2)} ${units[unit]}`;
}

const formatSigned = (change, format) => (change > 0     ? '+'
                                            : change < 0 ? '\u2212'
                                                         : '') +
  format(Math.abs(change));
const changeClass = change => (change > 0 ? 'grew' : change < 0 ? 'shrank' : '');

function formatShare(part, whole) {
  const percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.1 ? 'under 0.1%' : `${percent.toFixed(1)}%`;
}

// Gives a canvas one pixel for each of the screen's, and clears it.
function prepareCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '12px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

// Runs the action that `actions` has for the key, if the element itself has the focus.
function onKeys(target, actions) {
  target.addEventListener('keydown', event => {
    if (event.target !== target || event.altKey || event.ctrlKey || event.metaKey) return;
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
