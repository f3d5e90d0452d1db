import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Input stays text: use el()." }));

export default defineConfig(
  js.configs.recommended,
  {
    rules: {
      "no-eval": "error",
      "no-restricted-properties": ["error", { object: "Math", property: "random", message: "It is predictable." }, ...markup],
    },
  },
  {
    files: ["src/**/*.ts"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": "error" },
  },
  { files: ["test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
