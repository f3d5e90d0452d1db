// `make lint-js` runs this from the top of the repository, so that it covers the example too.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["**/dist/"] },
  js.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  { files: ["**/*.js"], languageOptions: { globals: globals.node } },
  { rules: { eqeqeq: "error" } },
  {
    ignores: ["**/test/**"],
    rules: {
      "no-restricted-properties": ["error", { object: "Math", property: "random", message: "Use crypto.getRandomValues." }],
    },
  },
);
