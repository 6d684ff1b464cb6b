// Other names for a scan's vertebrae. A numbering is {names, thoracic}. The sacrum and C2 never move.

function levelsWith(thoracic) {
  const region = (letter, count) => Array.from({ length: count }, (_, n) => letter + (n + 1));
  return [...region("C", 7), ...region("T", thoracic), ...region("L", 6)];
}

// The numbering in which the first vertebra lies `shift` places below the level `first`; null if no spine has it.
function countedFrom(scan, first, shift, thoracic) {
  const levels = levelsWith(thoracic);
  const start = levels.indexOf(first) + shift;
  if (!levels.includes(first) || start < 1) return null;
  const names = scan.levels.map((level, n) => (level === "S1" ? level : levels[start + scan.places[n]]));
  if (names.some((name, n) => !name || (scan.levels[n] === "C2" && name !== "C2"))) return null;
  const sacrum = scan.levels.indexOf("S1");
  const lumbar = start + scan.places[sacrum] - 7 - thoracic;
  return sacrum > 0 && (lumbar < 4 || lumbar > 6) ? null : { names, thoracic };
}

function shifted(scan, numbering, shift) {
  return countedFrom(scan, numbering.names[0], shift, numbering.thoracic);
}

// The next of 12, 13 and 11 thoracic vertebrae that changes a name.
function withNextThoracicCount(scan, numbering) {
  const counts = [12, 13, 11];
  return [1, 2]
    .map((step) => counts[(counts.indexOf(numbering.thoracic) + step) % 3])
    .map((thoracic) => countedFrom(scan, numbering.names[0], 0, thoracic))
    .find((other) => other && !sameNames(other.names, numbering.names));
}

function sameNames(first, second) {
  return first.join() === second.join();
}
