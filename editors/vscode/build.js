// Bundles the client into one file, beside the licences of all that is in it.
const fs = require("node:fs");
const path = require("node:path");
const esbuild = require("esbuild");

const { metafile } = esbuild.buildSync({
  entryPoints: ["extension.js"],
  outfile: "dist/extension.js",
  bundle: true,
  minify: true,
  platform: "node",
  external: ["vscode"],
  metafile: true,
});

const packages = Object.keys(metafile.inputs).flatMap(
  (file) => file.match(/^.*node_modules\/[^/]+/) ?? [],
);
const licences = ["../..", ...new Set(packages)].map((folder) => {
  const file = fs.readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const name = folder === "../.." ? "vinv" : path.basename(folder);
  return `${name}\n\n${fs.readFileSync(path.join(folder, file), "utf8")}`;
});
fs.writeFileSync("dist/LICENSES.txt", licences.join("\n\n"));
