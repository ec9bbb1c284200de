// Writes src/schema.ts from the OpenAPI schema of the service at MIXMETER_URL. With --check, only compares.
import { readFile, writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";

const file = new URL("src/schema.ts", import.meta.url);
const reply = await fetch(`${process.env.MIXMETER_URL ?? "http://127.0.0.1:8000"}/openapi.json`);
const schema = await reply.json();
// Every error is a Problem, so listing them route by route would only make the file longer.
for (const { responses } of Object.values(schema.paths).flatMap(Object.values)) {
  for (const status of Object.keys(responses)) if (status >= 400) delete responses[status];
}
const types = await openapiTS(schema, {
  alphabetize: true,
  defaultNonNullable: false,
});
// Without comments, so that rewording a description is not drift.
const text = `// Written by \`npm run generate\`.\n${astToString(types, { formatOptions: { removeComments: true } })}`;

if (!process.argv.includes("--check")) {
  await writeFile(file, text);
} else if (text !== (await readFile(file, "utf8"))) {
  console.error(
    "src/schema.ts has drifted from the service: start `mixmeter serve`, then `npm run generate`",
  );
  process.exitCode = 1;
}
