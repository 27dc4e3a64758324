// Puts each node's name where it covers the least. A box is [left, top, right, bottom].

const SIDES = [[0, -1], [0, 1], [1, 0], [-1, 0], [1, -1], [-1, -1], [1, 1], [-1, 1]];
// What it costs to cover each of these. A name that can only cover another is left out.
const COST = { name: 1000, edge: 400, mark: 100, link: 3 };

const around = ([x, y], width, height) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

function crosses([[x1, y1], [x2, y2]], box) {
  const corners = [[0, 1], [2, 1], [0, 3], [2, 3]].map(([x, y]) => (box[x] - x1) * (y2 - y1) > (box[y] - y1) * (x2 - x1));
  return overlap([Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)], box) && new Set(corners).size > 1;
}

// Each label has a point `at` and a `size`. Gives the offset of each one's middle, or null for one with no room.
export function placeLabels(labels, { lines, reserved, radius, frame: [width, height] }) {
  const marks = [...labels.map(({ at }) => around(at, 2 * radius, 2 * radius)), ...reserved.map((each) => around(...each))];
  const choices = labels.map(({ at, size }, own) =>
    SIDES.map((side, rank) => {
      const gap = side[0] && side[1] ? 0.6 * radius : radius + 2;
      const offset = side.map((sign, axis) => sign * (gap + size[axis] / 2));
      // At the edge, a name above or below its node slides inwards.
      if (!side[0]) offset[0] = Math.min(Math.max(at[0], size[0] / 2), width - size[0] / 2) - at[0];
      const box = around([at[0] + offset[0], at[1] + offset[1]], ...size);
      const cost =
        rank / 10 +
        COST.edge * (box[0] < -1 || box[1] < -1 || box[2] > width + 1 || box[3] > height + 1) +
        COST.mark * marks.filter((mark, index) => index !== own && overlap(mark, box)).length +
        COST.link * lines.filter((line) => crosses(line, box)).length;
      return { offset, box, cost };
    }),
  );
  const taken = labels.map(() => null);
  const clashes = (index, { box }) => taken.filter((other, at) => at !== index && other && overlap(other.box, box)).length;
  // Later passes let an early name make way.
  for (let pass = 0; pass < 4; pass++) {
    choices.forEach((own, index) => {
      const total = (choice) => choice.cost + COST.name * clashes(index, choice);
      taken[index] = own.reduce((best, choice) => (total(choice) < total(best) ? choice : best));
    });
  }
  taken.forEach((choice, index) => clashes(index, choice) && (taken[index] = null));
  return taken.map((choice) => choice?.offset ?? null);
}
