// Fills the page's sections.

const spaced = (name) => name.replaceAll('_', ' ');
const nameLocation = ({file, line}) => file.slice(file.lastIndexOf('/') + 1) + (line ? `:${line}` : '');
const note = (id, text) => byId(id).append(element('p.quiet', text));

// A long name of C++ may break after its scopes, and nowhere else.
const breakable = (text) => text.split(/(?<=::|[<,\/])/).flatMap((part) => [part, element('wbr')]);

function placeCell(place) {
  const lead = [place, ...place.callers][place.lead];
  const made = element('span', element('code', place.call), ' ', element('code.quiet', nameLocation(lead)));
  const more = [lead.line === 0 ? lead.function : '', place.context].filter(Boolean).join(', ');
  if (more) made.append(element('div.quiet.small', ...breakable(more)));
  made.title = [place, ...place.callers].map(({file, line, function: name}) => `${file}${line ? `:${line}` : ''} ${name}`.trim()).join('\n');
  return made;
}

function showInTimeline(index) {
  timeline.choose(timeline.data.views[index]);
  byId('timeline').scrollIntoView({block: 'nearest'});
  byId('canvas').focus({preventScroll: true});
}

function markChosenWait(view) {
  byId('waits').querySelectorAll('tbody tr').forEach((row, index) => {
    row.classList.toggle('chosen', index === view?.wait);
    row.querySelector('button').setAttribute('aria-pressed', index === view?.wait);
  });
}

const splitNames = doingNames.slice(0, OUTSIDE);

function showLegend() {
  const mark = element('span');
  mark.id = 'mark-name';
  byId('legend').append(...shownDoings().map((doing) => swatch(doingNames[doing], nameDoing(doing))));
  if (report.timeline.overview) byId('legend').append(swatch('means', 'means, not single calls'));
  byId('legend').append(swatch('path', 'critical path'), swatch('mark', mark));
  mark.parentElement.hidden = true;
}

function showSummary() {
  document.title = `${report.trace}: ti report`;
  byId('headline').append(
      element('strong', formatSeconds(report.simulated_time)),
      ` predicted for ${report.phase === null ? '' : `phase ${report.phase} of `}${report.trace}`);
  byId('machine').textContent = `${counted(report.ranks, 'rank')} on ${report.platform}`;

  const share = (name) => report[name] / report.simulated_time || 0;
  byId('split').append(
      bar(Object.fromEntries(splitNames.map((name) => [name, share(name)])), 'div.bar.gauge'),
      element('div.legend', ...splitNames.map((name) => swatch(name, `${name} ${formatPercent(share(name))}`))));

  for (const [index, finding] of report.findings.entries()) {
    const advice = element('p.quiet', finding.advice, ' ', button('button.link', () => showInTimeline(index), 'Show in the timeline'));
    const tag = finding.cause === 'collective_imbalance' ? 'imbalance' : spaced(finding.cause);
    byId('findings').append(element('li', element('span.tag', tag), element('div', element('p.sentence', finding.text), advice)));
  }
  byId('remarks').textContent = report.remarks.join(' ');
}

function showWaits() {
  if (report.waits.length === 0) return note('waits', 'No rank waits.');
  const cause = ({cause}) => element(
      'span', `rank ${cause.rank}${cause.share < 0.995 ? ` (${formatPercent(cause.share)} of it)` : ''}, `, placeCell(cause));
  addTable(byId('waits'), [
    ['Waiting call', '', (wait, index) => button('button.link', () => showInTimeline(report.findings.length + index), placeCell(wait))],
    ['Kind', '', (wait) => spaced(wait.kind)],
    ['Time', 'number', (wait) => formatSeconds(wait.seconds)],
    ['Share', 'number', (wait) => formatPercent(wait.share)],
    ['', 'chart', (wait) => bar({[wait.kind === 'contention' ? 'transfer' : 'waiting']: wait.seconds / report.waits[0].seconds})],
    ['Late rank and call', '', cause],
    ['Late from', '', (wait) => element('span', ...breakable(wait.origin?.text ?? (wait.link === null ? '' : `link ${wait.link}`)))],
  ], report.waits, 8);
}

function showPath() {
  const path = report.critical_path;
  const costs = ['compute', 'latency', 'bandwidth'];
  if (path.lines.length === 0) return note('path', 'Nothing takes any time.');
  byId('path-total').textContent =
      `The chain of work and messages that ends last: ${formatSeconds(path.seconds)}, of which ` +
      `${costs.map((cost) => `${formatPercent(path[cost] / path.seconds)} ${cost}`).join(', ')}. ` +
      'Compute counts with the call that follows it.';
  addTable(byId('path'), [
    ['Call', '', placeCell],
    ...path.lines.some((line) => line.work) ? [['Most compute in', '', ({work}) => !work ? '' :
        element('span', ...breakable(work.function), ' ', element('code.quiet', nameLocation(work)))]] : [],
    ['Share', 'number', (line) => formatPercent(line.seconds / path.seconds)],
    ['', 'chart', (line) => bar(Object.fromEntries(costs.map((cost) => [cost, line[cost] / path.lines[0].seconds])))],
    ...costs.map((cost) => [swatch(cost, cost), 'number', (line) => line[cost] > 0 ? formatSeconds(line[cost]) : '']),
    ['Messages', 'number', (line) => line.messages > 0 ? formatCount(line.messages) : ''],
  ], path.lines, 8);
}

function showParts() {
  const {parts} = report;
  byId('parts').hidden = parts === null;
  if (parts === null) return;
  note('parts', 'The steps are the main loop, and --phase main reports on them alone. Compute, transfer and waiting are means of the ranks.');
  const share = (seconds) => seconds / report.simulated_time || 0;
  addTable(byId('parts'), [
    ['Part', '', (part) => part.name],
    ['Critical path', 'number', (part) => formatSeconds(part.seconds)],
    ['Share', 'number', (part) => formatPercent(share(part.seconds))],
    ['', 'chart', (part) => bar(Object.fromEntries(splitNames.map((name) => [name, share(part[name])])))],
    ...splitNames.map((name) => [swatch(name, name), 'number', (part) => formatSeconds(part[name])]),
  ], parts);
}

function showEfficiency() {
  const {efficiency} = report;
  note('efficiency', 'The POP metrics. The first is the product of the others.');
  addTable(byId('efficiency'), [
    ['Metric', '', ([name, , meaning]) => element('span', name, element('div.quiet.small', meaning))],
    ['Value', 'number', ([, value]) => value === null ? 'unknown' : formatPercent(value)],
    ['', 'chart', ([, value]) => bar({transfer: value}, 'div.bar.gauge')],
  ], [
    ['Parallel efficiency', efficiency.parallel, 'the share of the time that is compute'],
    ['Load balance', efficiency.load_balance, 'mean compute, against the busiest rank\'s'],
    ['Serialisation', efficiency.serialisation, 'what is left once ranks wait for each other'],
    ['Transfer', efficiency.transfer, 'the time on an ideal network, against this one'],
  ]);
}

function showSensitivity() {
  const {sensitivity} = report;
  const gain = (time) => 1 - time / report.simulated_time || 0;
  note('sensitivity', sensitivity.replayed ? 'Each figure comes from a replay on the changed machine.' :
      'Estimates from the critical path, which may be too hopeful. --studies all replays each change.');
  addTable(byId('sensitivity'), [
    ['Change', '', ([name]) => name],
    ['Time', 'number', ([, time]) => time === null ? 'unknown' : formatSeconds(time)],
    ['Gain', 'number', ([, time]) => time === null ? '' : formatPercent(gain(time))],
    ['', 'chart', ([, time]) => bar({transfer: time === null ? 0 : gain(time)}, 'div.bar.gauge')],
  ], [
    ['Cores twice as fast', sensitivity.cores_twice_as_fast],
    ['Twice the bandwidth', sensitivity.twice_the_bandwidth],
    ['Half the latency', sensitivity.half_the_latency],
  ]);
  for (const {slowdown, added_latency: added, unlimited} of sensitivity.latency_tolerance) {
    const slower = `the run ${100 * slowdown}% slower`;
    if (unlimited) byId('sensitivity').append(element('p', `No added latency makes ${slower}.`));
    else if (added !== null)
      byId('sensitivity').append(element('p', element('strong', formatSeconds(added)), ` more latency on each message makes ${slower}.`));
  }
}

function showTraffic() {
  const {sizes, links} = report.traffic;
  const most = Math.max(...sizes.map((size) => size.messages));
  const binary = (bytes) => {
    const unit = Math.min(4, Math.floor(Math.log2(bytes) / 10));
    return `${bytes / 1024 ** unit} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][unit]}`;
  };
  if (sizes.length === 0) note('sizes', 'There are no messages.');
  else addTable(byId('sizes'), [
    ['Size', 'narrow', (size) => size.least === 0 ? 'empty' : `from ${binary(size.least)}`],
    ['Messages', 'number', (size) => formatCount(size.messages)],
    ['', 'chart', (size) => bar({transfer: size.messages / most})],
    ['In collectives', 'number', (size) => formatPercent(size.of_collectives / size.messages)],
    ['Data', 'number', (size) => formatBytes(size.bytes)],
  ], sizes, 64);

  if (links.length === 0) note('links', 'No link that messages share carries any data.');
  else addTable(byId('links'), [
    ['Link', '', (link) => element('span', ...breakable(link.name))],
    ['Data', 'number', (link) => formatBytes(link.bytes)],
    ['Busy', 'number', (link) => formatPercent(link.utilisation)],
    ['', 'chart', (link) => bar({transfer: link.utilisation}, 'div.bar.gauge')],
  ], links, 5);
}

function showFaults() {
  if (report.faults === null) return note('faults', 'Not checked. Run ti check, or ti report with --studies all.');
  if (report.faults.length === 0) return note('faults', 'ti check finds none.');
  for (const fault of report.faults) {
    const often = fault.count > 1 ? ` (${formatCount(fault.count)} times)` : '';
    const sites = fault.sites.filter((site) => site.text !== fault.message);
    byId('faults').append(element(
        'div.fault',
        element('p', element('span.tag', fault.severity), ' ', element('code', nameLocation(fault)), ' ',
                element(fault.severity === 'error' ? 'strong' : 'span', fault.message), often),
        element('ul', ...sites.map((site) => element('li', element('code', nameLocation(site)), ' ', site.text))),
        element('p.quiet', `${fault.why} ${fault.fix}`)));
  }
}

function showBasis() {
  const model = `The ${report.model} model with the ${report.profile} profile replayed ` +
      `${counted(report.actions, 'action')} and ${counted(report.messages, 'message')}.`;
  const warnings = report.warnings.map((warning) => element('li', element('strong', 'Warning: '), warning));
  byId('basis').append(element('ul', ...[model, ...report.basis].map((text) => element('li', text)), ...warnings));
  if (warnings.length === 0) return;
  const link = element('a', counted(warnings.length, 'warning'));
  link.href = '#basis';
  byId('machine').append(' · ', link);
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  byId('theme').textContent = dark ? 'Light theme' : 'Dark theme';
}

function redraw() {
  timeline.redraw();
  matrix.draw();
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
setTheme(prefersDark.matches);
for (const show of [showSummary, showLegend, showWaits, showPath, showParts, showEfficiency, showSensitivity, showTraffic, showFaults, showBasis]) show();
const timeline = new TimelineView(byId('canvas'), new TimelineData(report.timeline));
const matrix = new MatrixView(byId('matrix'), report.traffic);

byId('canvas').addEventListener('choose', (event) => markChosenWait(event.detail));
addEventListener('resize', redraw);
prefersDark.addEventListener('change', () => {
  setTheme(prefersDark.matches);
  redraw();
});
byId('theme').addEventListener('click', () => {
  setTheme(document.documentElement.dataset.theme !== 'dark');
  redraw();
});
