// The report's data, and what all parts of the page use. Text enters the page only as text nodes.

const report = JSON.parse(document.getElementById('data').textContent);
const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

// element('p.quiet', 'text', child)
function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

function button(selector, onClick, ...children) {
  const made = element(selector, ...children);
  made.type = 'button';
  made.addEventListener('click', onClick);
  return made;
}

function formatScaled(value, smallest, units, digits) {
  let amount = value / smallest;
  let unit = 0;
  for (; Number(amount.toPrecision(digits)) >= 1000 && unit < units.length - 1; ++unit) amount /= 1000;
  return `${amount >= 1000 ? amount.toFixed(Math.max(0, digits - 4)) : Number(amount.toPrecision(digits))} ${units[unit]}`;
}

const formatSeconds = (seconds, digits = 3) =>
  seconds === 0 ? '0 s' : formatScaled(seconds, 1e-9, ['ns', 'µs', 'ms', 's'], digits);
const formatBytes = (bytes) => formatScaled(bytes, 1, ['B', 'kB', 'MB', 'GB', 'TB'], 3);
const formatCount = (count) => count.toLocaleString('en');
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const formatList = (items) => new Intl.ListFormat('en-GB').format(items);

function formatPercent(share) {
  const needsTenths = (share > 0 && share < 0.0995) || (share > 0.99 && share < 0.9995);
  return `${(100 * share).toFixed(needsTenths ? 1 : 0)}%`;
}

const formatRanks = (first, end) => end - first === 1 ? `rank ${first}` : `ranks ${first} to ${end - 1}`;

// `parts` maps a class to its share of the width.
function bar(parts, selector = 'div.bar') {
  const made = element(selector, ...Object.entries(parts).map(([name, share]) => {
    const part = element(`div.${name}`);
    part.style.width = `${100 * clamp(share || 0, 0, 1)}%`;
    return part;
  }));
  made.setAttribute('aria-hidden', 'true');
  return made;
}

const swatch = (name, text) => element('span', element(`span.swatch.${name}`), text);

// A column is [heading, class or '', row => cell]. Rows beyond `shown` are behind a button.
function addTable(parent, columns, rows, shown = 10) {
  const cell = (tag, kind, content) => element(kind ? `${tag}.${kind}` : tag, content);
  const body = element('tbody', ...rows.map((row, index) => {
    const line = element('tr', ...columns.map(([, kind, value]) => cell('td', kind, value(row, index))));
    line.hidden = index >= shown;
    return line;
  }));
  const head = element('thead', element('tr', ...columns.map(([title, kind]) => cell(title ? 'th' : 'td', kind, title))));
  parent.append(element('div.scroll', element('table', head, body)));
  if (rows.length > shown) {
    const more = button('button', () => {
      const opens = body.lastChild.hidden;
      for (const line of [...body.children].slice(shown)) line.hidden = !opens;
      more.textContent = opens ? 'Show fewer' : `Show ${rows.length - shown} more`;
    }, `Show ${rows.length - shown} more`);
    parent.append(more);
  }
  return body;
}

// The theme's colour, for a canvas.
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const channels = (name) => [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));

// Clears the canvas and sizes it to its box. The context then draws in CSS pixels.
function prepareCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '12px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

// The least of 1, 2 or 5 times a power of ten that is no less than `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

// Runs `actions[key]` for keys pressed on `target`, and leaves the browser's own shortcuts alone.
function onKeys(target, actions) {
  target.addEventListener('keydown', (event) => {
    const isShortcut = (event.ctrlKey && !event.altKey) || event.metaKey || (event.altKey && event.key.length > 1);
    if (isShortcut || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
