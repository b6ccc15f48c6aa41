
// The reviewer's answers, which the browser keeps for this file. An answer holds for one pair and its anchor.
class Decisions {
  #store = `ddml decisions ${location.pathname}`;
  #answers = {};
  kept = true;

  constructor() {
    this.load();
  }

  load() {
    try {
      if (this.kept) this.#answers = JSON.parse(localStorage.getItem(this.#store)) ?? {};
    } catch {
      this.kept = false;
    }
  }

  of(link) {
    return this.#answers[JSON.stringify(link)];
  }

  entries() {
    return Object.entries(this.#answers).map(([link, decision]) => [JSON.parse(link), decision]);
  }

  set(link, decision) {
    this.load(); // Another tab may have added some.
    if (decision) this.#answers[JSON.stringify(link)] = decision;
    else delete this.#answers[JSON.stringify(link)];
    try {
      localStorage.setItem(this.#store, JSON.stringify(this.#answers));
    } catch {
      this.kept = false;
    }
  }
}

// What a spreadsheet would run as a formula, or rewrite as a number, a date or a truth value.
const MONTH =
  "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?";
const NOT_TEXT = new RegExp(
  String.raw`^[\s'=+\-@＝＋－＠]|^(true|false)$|^(?!(0|[1-9]\d{0,10})$)(?=.*\d)([\d\s.,:/%$€£()+-]|(?<=\d)e|${MONTH}|[ap]m$)+$`,
  "i",
);

function tsvCell(text) {
  const inert = NOT_TEXT.test(text) ? `'${text}` : text;
  return /[\t\r\n",;]|^[#%]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function download(rows) {
  const lines = [["src", "dst", "decision", "anchor"], ...rows].map((row) => `${row.map(tsvCell).join("\t")}\n`);
  const link = element("a");
  // Without the mark, Excel reads UTF-8 as the system's code page.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...new Set(lines)], { type: "text/tab-separated-values" }));
  link.download = "decisions.tsv";
  link.click();
}
