// The reviewer's decisions that the batch has not applied yet. The browser keeps them until it has.
// No standard promises storage to a page on the disk, so leaving with some that were not downloaded gets a warning.

class Decisions {
  constructor(scans) {
    this.key = "vertebra-mrf " + location.pathname;
    this.scans = new Map(scans.map((scan) => [scan.name, scan]));
    this.pending = new Map();
    this.isLoaded = false;
    this.areAtRisk = false;
    addEventListener("beforeunload", (event) => this.areAtRisk && event.preventDefault());
  }

  // Drops those that were applied, and those about results that have changed since.
  load() {
    let stored = [];
    try {
      stored = JSON.parse(localStorage.getItem(this.key)) ?? [];
    } catch {} // storage may be forbidden
    const holds = ([name, entry]) =>
      this.scans.get(name)?.landmarks === entry.landmarks && this.scans.get(name).decision === entry.before;
    this.pending = new Map(stored.filter(holds));
    this.isLoaded = true;
  }

  of(scan) {
    const decision = this.pending.get(scan.name)?.decision ?? scan.decision;
    return decision === "none" ? "" : decision;
  }

  numberingOf(scan) {
    return this.pending.get(scan.name)?.numbering ?? { names: scan.levels, thoracic: scan.thoracic };
  }

  set(scan, decision, numbering) {
    if (!this.isLoaded) this.load();
    if (!numbering && decision === (scan.decision || "none")) this.pending.delete(scan.name);
    else this.pending.set(scan.name, { decision, numbering, landmarks: scan.landmarks, before: scan.decision });
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.pending]));
    } catch {}
    this.areAtRisk = this.pending.size > 0;
  }

  download() {
    const decisions = [...this.pending].map(([name, { decision, numbering, landmarks }]) => {
      const pairs = numbering && this.scans.get(name).levels.map((level, n) => [level, numbering.names[n]]);
      return { scan: name, decision, names: pairs && Object.fromEntries(pairs), landmarks };
    });
    const text = JSON.stringify({ format: "vertebra-mrf decisions", version: 1, decisions }, null, 1);
    const href = URL.createObjectURL(new Blob([text + "\n"], { type: "application/json" }));
    Object.assign(document.createElement("a"), { href, download: "decisions.json" }).click();
    this.areAtRisk = false;
  }
}
