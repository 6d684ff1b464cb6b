// A histogram of the patients' densities. Dragging across it chooses a range.

class DensityPlot {
  static BIN_HU = 10;
  static AXIS_PIXELS = 16;

  constructor(svg, scans, onRange) {
    const { BIN_HU } = DensityPlot;
    const values = scans.map((scan) => scan.density).filter((hu) => hu != null);
    // The outermost bins take all beyond them, so that one odd scan does not squeeze the rest.
    this.low = Math.max(-50, Math.floor(values.reduce((a, b) => Math.min(a, b), 50) / 50) * 50);
    const high = Math.min(450, Math.floor(values.reduce((a, b) => Math.max(a, b), 200) / 50) * 50 + 50);
    this.bins = (high - this.low) / BIN_HU;
    this.svg = svg;
    this.range = null;
    let start = null;
    const binAt = (event) => this.clamped(Math.floor((event.offsetX / svg.clientWidth) * this.bins));
    const choose = (event) => {
      this.range = [Math.min(start, binAt(event)), Math.max(start, binAt(event))];
      onRange();
    };
    svg.onpointerdown = (event) => {
      svg.setPointerCapture(event.pointerId);
      start = binAt(event);
      choose(event);
    };
    svg.onpointermove = (event) => start !== null && choose(event);
    svg.onlostpointercapture = () => (start = null);
  }

  clamped(bin) {
    return Math.max(0, Math.min(this.bins - 1, bin));
  }

  binOf(hu) {
    return this.clamped(Math.floor((hu - this.low) / DensityPlot.BIN_HU));
  }

  admits(scan) {
    if (!this.range) return true;
    return scan.density != null && this.range[0] <= this.binOf(scan.density) && this.binOf(scan.density) <= this.range[1];
  }

  rangeText() {
    const [from, to] = [this.range[0], this.range[1] + 1].map((bin) => this.low + bin * DensityPlot.BIN_HU);
    if (this.range[0] === 0) return this.range[1] === this.bins - 1 ? "any value" : `under ${to} HU`;
    return this.range[1] === this.bins - 1 ? `from ${from} HU` : `${from} to under ${to} HU`;
  }

  draw(scans, current) {
    const { BIN_HU, AXIS_PIXELS } = DensityPlot;
    const step = this.svg.clientWidth / this.bins;
    const floor = this.svg.clientHeight - AXIS_PIXELS;
    const counts = Array.from({ length: this.bins }, () => [0, 0]);
    for (const scan of scans) if (scan.density != null) counts[this.binOf(scan.density)][+(scan.contrast === "yes")]++;
    const unit = floor / Math.max(1, ...counts.map(([plain, enhanced]) => plain + enhanced));
    const box = (kind, x, width, top, height, title = "") =>
      `<rect class="${kind}" x="${x}" width="${width}" y="${top}" height="${height}"><title>${title}</title></rect>`;
    const shapes = [`<line class="axis" x2="100%" y1="${floor}" y2="${floor}"/>`];
    if (this.range) shapes.push(box("range", this.range[0] * step, (this.range[1] + 1 - this.range[0]) * step, 0, floor));
    counts.forEach(([plain, enhanced], bin) => {
      const [x, hu] = [bin * step, this.low + bin * BIN_HU];
      shapes.push(box("plain", x, step - 1, floor - plain * unit, plain * unit, plain));
      shapes.push(box("enhanced", x, step - 1, floor - (plain + enhanced) * unit, enhanced * unit, enhanced));
      if (bin && hu % 50 === 0) shapes.push(`<text x="${x}" y="${floor + 13}">${hu}</text>`);
    });
    if (current?.density != null) {
      const x = Math.max(1, Math.min(this.bins * step - 1, ((current.density - this.low) / BIN_HU) * step));
      shapes.push(`<line class="here" x1="${x}" x2="${x}" y2="${floor + 3}"/>`);
    }
    this.svg.innerHTML = shapes.join(""); // numbers only
  }
}
