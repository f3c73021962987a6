// The table of states and their receipts, from what state_data.py has packed.
// Labels only ever become text nodes.
"use strict";

const ROWS_ON_PAGE = 100;
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function inflate(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

class Columns {
  static async of(id) {
    return new Columns(await (await inflate(id)).arrayBuffer());
  }

  constructor(buffer) {
    this.view = new DataView(buffer);
    this.at = 0;
  }

  integers(count) {
    const column = new Int32Array(count);
    for (let i = 0; i < count; i++, this.at += 4) column[i] = this.view.getInt32(this.at, true);
    return column;
  }

  doubles(count) {
    const column = new Float64Array(count);
    const one = new DataView(new ArrayBuffer(8));
    for (let i = 0; i < count; i++, this.at += 5) {
      one.setUint8(3, this.view.getUint8(this.at));
      one.setUint32(4, this.view.getUint32(this.at + 1, true), true);
      column[i] = one.getFloat64(0, true);
    }
    return column;
  }
}

function figure(number, digits = 6) {
  if (!Number.isFinite(number)) return String(number).replace("Infinity", "∞");
  const rounded = Number(number.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-4 || size >= 1e9) ? rounded.toExponential() : String(rounded);
}

// Rounded up to two digits, so that it still holds.
function upperBound(number) {
  const unit = 10 ** (Math.floor(Math.log10(number)) - 1);
  return figure(unit > 0 && unit < Infinity ? Math.floor(number / unit + 1.001) * unit : number, 2);
}

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const cell = (...children) => element("td", {}, ...children);
const numberCell = (text) => element("td", { className: "number" }, text);
const note = (text) => element("p", { className: "note" }, text);

function startsOf(counts) {
  const starts = new Uint32Array(counts.length + 1);
  counts.forEach((count, i) => (starts[i + 1] = starts[i] + count));
  return starts;
}

class States {
  static async load() {
    const states = Object.assign(new States(), await (await inflate("facts")).json());
    const table = await Columns.of("table");
    states.action = table.integers(states.states);
    states.visited = table.integers(states.states);
    for (const name of states.columns) states[name] = table.doubles(states.states);
    return states;
  }

  label(state) {
    return this.labels ? this.labels[state] : String(state);
  }

  link(state) {
    return element("a", { href: `#state-${state}` }, this.label(state));
  }

  // Those that are the query come first. Case, spaces and brackets make no difference.
  matching(query, visitedOnly) {
    const bare = (text) => text.toLowerCase().replace(/[\s()]/g, "");
    const wanted = bare(query) || query.trim();
    if (wanted && this.labels) this.keys ??= this.labels.map(bare);
    const takes = this.actions.map((action) => wanted !== "" && bare(action).includes(wanted));
    // "x=1 y=2" asks for both, and not for x=10.
    const terms = query.toLowerCase().replace(/\s*=\s*/g, "=").split(/[\s,&]+/).filter(Boolean);
    const byVariable = terms.length > 0 && terms.every((term) => /^\w+=\S+$/.test(term));
    const fenced = terms.map((term) => `,${term},`);
    const exact = [];
    const others = [];
    for (let state = 0; state < this.states; state++) {
      if (visitedOnly && !this.visited[state]) continue;
      const key = !wanted ? "" : this.labels ? this.keys[state] : String(state);
      if (key === wanted) {
        exact.push(state);
      } else if (byVariable && /^\d+:/.test(key)) {
        const variables = `${key.replace(":", ",")},`;
        if (fenced.every((term) => variables.includes(term))) others.push(state);
      } else if (key.includes(wanted) || takes[this.action[state]]) {
        others.push(state);
      }
    }
    return exact.concat(others);
  }

  async receipt(state) {
    const chunk = Math.floor(state / this.statesInChunk);
    const first = chunk * this.statesInChunk;
    const size = Math.min(this.statesInChunk, this.states - first);
    const columns = await Columns.of(`receipts-${chunk}`);
    const actionsInAll = columns.integers(size);
    const firstAction = startsOf(columns.integers(size));
    const [inAll, listed, action, optimal] = [0, 1, 2, 3].map(() => columns.integers(firstAction[size]));
    const [q, gap] = [0, 1].map(() => columns.doubles(action.length));
    const firstOutcome = startsOf(listed);
    const offset = columns.integers(firstOutcome[action.length]);
    const [probability, reward, future] = [0, 1, 2].map(() => columns.doubles(offset.length));
    const range = (starts, i) => Array.from({ length: starts[i + 1] - starts[i] }, (_, k) => starts[i] + k);
    const actions = range(firstAction, state - first).map((a) => ({
      name: this.actions[action[a]],
      q: q[a],
      gap: gap[a],
      optimal: optimal[a],
      leftOut: inAll[a] - listed[a],
      outcomes: range(firstOutcome, a).map((o) => ({
        next: state + offset[o],
        numbers: [probability[o], reward[o], future[o], probability[o] * (reward[o] + future[o])],
      })),
    }));
    return { actions, leftOut: actionsInAll[state - first] - actions.length };
  }
}

function actionRows(states, action) {
  const verdict = action.optimal ? "best" : `worse by ${figure(action.gap)}`;
  const name = element("td", { colSpan: 4 }, action.name, element("span", { className: "verdict" }, verdict));
  const className = action.optimal ? "action best" : "action";
  const rows = [element("tr", { className }, name, numberCell(`Q = ${figure(action.q)}`))];
  const add = (first, texts) => rows.push(element("tr", { className: "outcome" }, cell(first), ...texts.map(numberCell)));
  for (const outcome of action.outcomes) add(states.link(outcome.next), outcome.numbers.map((n) => figure(n)));
  if (action.leftOut > 0) {
    const sum = (i) => action.outcomes.reduce((total, outcome) => total + outcome.numbers[i], 0);
    // A difference of numbers that have eight digits.
    const rest = (whole, i) => {
      const left = whole - sum(i);
      const digits = Math.min(6, Math.floor(8 + Math.log10(Math.abs(left / whole))));
      return digits >= 1 ? figure(left, digits) : Number.isFinite(left) ? "≈ 0" : "";
    };
    add(counted(action.leftOut, action.outcomes.length ? "other" : "outcome"), [rest(1, 0), "", "", rest(action.q, 3)]);
  }
  return rows;
}

async function receiptView(states, state) {
  const bias = states.bias ? ` on average, with a bias of ${figure(states.bias[state])}` : "";
  const parts = [
    element("h3", {}, `State ${states.label(state)} is worth ${figure(states.value[state])}${bias}`),
    note(`Proven error: at most ${upperBound(states.error[state])}. The policy ${states.visited[state] ? "may come" : "never comes"} here.`),
  ];
  const { actions, leftOut } = states.hasReceipts ? await states.receipt(state) : { actions: [] };
  if (actions.length === 0) return [...parts, note("The process ends here.")];
  const titles = ["probability", "reward", "future", "contribution"];
  const header = element("tr", {}, element("th", {}, "action, next state"), ...titles.map((t) => element("th", { className: "number" }, t)));
  const table = element("table", {}, header, ...actions.flatMap((action) => actionRows(states, action)));
  parts.push(element("div", { className: "scroll" }, table));
  if (leftOut > 0) parts.push(note(`And ${counted(leftOut, "more action")}, worse by ${figure(actions.at(-1).gap)} or more.`));
  const future = states.bias ? "the bias of the next state − gain × duration" : "discount × the value of the next state";
  return [...parts, note(`contribution = probability × (reward + future); future = ${future}`)];
}

class Explorer {
  constructor(states) {
    this.states = states;
    this.columns = [
      { title: "state", show: (s) => states.link(s) },
      {
        title: states.isStochastic ? "likeliest action" : "action",
        keys: states.action,
        show: (s) => states.actions[states.action[s]] ?? "–",
      },
      { title: states.quantity, keys: states.value, numeric: true, show: (s) => figure(states.value[s]) },
    ];
    if (states.share) {
      const show = (s) => (states.visited[s] ? `${figure(100 * states.share[s], 3)}%` : "never");
      const title = states.isLongRun ? "long-run share" : "share of time";
      this.columns.push({ title, keys: states.share, numeric: true, show });
    }
    this.sortedBy = this.columns[0];
    this.descending = false;

    let typing;
    byId("search").oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.filter(), 120);
    };
    byId("search").onkeydown = (event) => {
      if (event.key !== "Enter") return;
      this.filter();
      if (this.found.length) location.hash = `state-${this.found[0]}`;
    };
    byId("visited-only").onchange = () => this.filter();
    byId("previous").onclick = () => this.turnTo(this.first - ROWS_ON_PAGE);
    byId("next").onclick = () => this.turnTo(this.first + ROWS_ON_PAGE);
    window.onhashchange = () => this.follow();
    this.filter();
    if (!this.follow()) this.open(states.first);
  }

  filter() {
    this.found = this.states.matching(byId("search").value, byId("visited-only").checked);
    const keys = this.sortedBy.keys;
    if (keys) {
      const sign = this.descending ? -1 : 1;
      this.found.sort((a, b) => sign * (keys[a] - keys[b]) || a - b);
    } else if (this.descending) {
      this.found.reverse();
    }
    this.turnTo(0);
  }

  sort(column) {
    this.descending = column === this.sortedBy ? !this.descending : Boolean(column.numeric);
    this.sortedBy = column;
    this.filter();
  }

  turnTo(first) {
    this.first = first;
    const classOf = (column) => ({ className: column.numeric ? "number" : "" });
    const header = this.columns.map((column) => {
      const mark = column !== this.sortedBy ? "" : this.descending ? " ▾" : " ▴";
      return element("th", classOf(column), element("button", { onclick: () => this.sort(column) }, column.title + mark));
    });
    this.shown = this.found.slice(first, first + ROWS_ON_PAGE);
    this.rows = this.shown.map((state) => {
      const className = this.states.visited[state] ? "" : "unvisited";
      const cells = this.columns.map((column) => element("td", classOf(column), column.show(state)));
      return element("tr", { className, onclick: () => (location.hash = `state-${state}`) }, ...cells);
    });
    byId("rows").replaceChildren(element("thead", {}, element("tr", {}, ...header)), element("tbody", {}, ...this.rows));
    byId("rows").parentElement.scrollTop = 0;
    const last = first + this.shown.length;
    const span = `${(first + 1).toLocaleString("en")} to ${last.toLocaleString("en")}`;
    byId("status").textContent = last ? `${span} of ${counted(this.found.length, "state")}` : "No state matches";
    byId("previous").disabled = first === 0;
    byId("next").disabled = last === this.found.length;
    this.highlight();
  }

  highlight() {
    this.rows.forEach((row, i) => row.classList.toggle("chosen", this.shown[i] === this.chosen));
  }

  // The address names the open state, so that links and the back button work.
  follow() {
    const state = Number(/^#state-(\d+)$/.exec(location.hash)?.[1]);
    if (!(state < this.states.states)) return false;
    this.open(state).then(() => byId("receipt").scrollIntoView({ block: "nearest" }));
    return true;
  }

  async open(state) {
    this.chosen = state;
    this.highlight();
    const parts = await receiptView(this.states, state);
    if (this.chosen === state) byId("receipt").replaceChildren(...parts);
  }
}

States.load()
  .then((states) => new Explorer(states))
  .catch((error) => (byId("status").textContent = `This browser cannot show the states: ${error}`));
