// What the page knows of each language.

/**
 * @typedef {object} Language
 * @property {string} title
 * @property {string} mode CodeMirror's.
 * @property {number} indent
 * @property {boolean} [tabs]
 * @property {string} defaultEntrypoint What the API gives a function that names none.
 * @property {string} exampleEntrypoint
 * @property {string} starter
 */

/** @type {Record<string, Language>} */
const languages = {
  python: {
    title: "Python", mode: "python", indent: 4, defaultEntrypoint: "main.main", exampleEntrypoint: "main.main",
    starter: `def main(event, context):
    body = event["body"] if isinstance(event["body"], dict) else {}
    name = body.get("name", "world")
    print(f"greeting {name}")
    return {"message": f"Hello, {name}!"}
`,
  },
  nodejs: {
    title: "Node.js", mode: "javascript", indent: 2, defaultEntrypoint: "", exampleEntrypoint: "index.handler",
    starter: `module.exports = async function ({ request }) {
  const name = request.body?.name ?? "world";
  console.log(\`greeting \${name}\`);
  return { status: 200, body: { message: \`Hello, \${name}!\` } };
};
`,
  },
  go: {
    title: "Go", mode: "go", indent: 4, tabs: true, defaultEntrypoint: "", exampleEntrypoint: "Handler",
    starter: `package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
)

func Handler(w http.ResponseWriter, r *http.Request) {
	in := struct{ Name string }{"world"}
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil && err != io.EOF {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	log.Println("greeting", in.Name)
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(map[string]string{"message": "Hello, " + in.Name + "!"})
}
`,
  },
  php: {
    title: "PHP", mode: "php", indent: 4, defaultEntrypoint: "", exampleEntrypoint: "index.php::handler",
    starter: `<?php

function handler($context)
{
    $body = json_decode((string) $context['request']->getBody(), true);
    $name = $body['name'] ?? 'world';
    $context['logger']->info("greeting $name");
    return ['message' => "Hello, $name!"];
}
`,
  },
  ruby: {
    title: "Ruby", mode: "ruby", indent: 2, defaultEntrypoint: "", exampleEntrypoint: "main.handler",
    starter: `require "json"

def handler(context)
  body = context.request.body.read
  name = body.empty? ? "world" : JSON.parse(body).fetch("name", "world")
  context.logger.info("greeting #{name}")
  { message: "Hello, #{name}!" }
end
`,
  },
};

/**
 * @param {string} name Empty for an environment of the operator's.
 * @returns {Language}
 */
export function languageOf(name) {
  return languages[name] ?? { title: name, mode: "null", indent: 2, defaultEntrypoint: "", exampleEntrypoint: "module.function", starter: "" };
}

/** @type {Record<string, string>} */
const languageByExtension = { py: "python", js: "nodejs", mjs: "nodejs", cjs: "nodejs", json: "nodejs", go: "go", php: "php", rb: "ruby" };

/** @param {string} file */
export function languageOfFile(file) {
  return languageByExtension[file.slice(file.lastIndexOf(".") + 1)] ?? "";
}

/** @param {import("./types.js").Offer} offer */
export function offeredLanguages(offer) {
  return Object.keys(languages).filter((name) => offer.languages.includes(name));
}
