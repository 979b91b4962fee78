// Parses JavaScript files for fission-lint, which describes the protocol. Nothing in them is run.
// V8 judges the syntax. It shows no syntax tree, so acorn finds the exports.
const readline = require("node:readline");
const vm = require("node:vm");
const acorn = require("acorn");

const FILENAME = "source";
// The syntax tree of a longer file might not fit in memory.
const MAX_SEARCHED_LENGTH = 128 << 10;
const COMMONJS_PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
// After these errors, Node loads a file of no stated type as an ES module.
const MODULE_SYNTAX = /import statement|token 'export'|import\.meta|await is only valid|'(exports|require|module|__\w+)' has already/;
const FUNCTIONS = ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"];
const VALUES = ["Literal", "TemplateLiteral", "ArrayExpression", "ObjectExpression"];

/** @typedef {"commonjs" | "module"} Format */
/** @typedef {{error: string, line?: number}} Failure */
/** @typedef {acorn.AnyNode} Node */

/**
 * @param {string} source
 * @param {Format | undefined} format what the extension or package.json states
 */
function check(source, format) {
  const failure = compile(source, format ?? "commonjs");
  if (!failure) return findExports(source, format ?? "commonjs");
  if (format) return failure;
  const asModule = compile(source, "module");
  if (!asModule) return findExports(source, "module");
  return MODULE_SYNTAX.test(failure.error) ? asModule : failure;
}

/**
 * @param {string} source
 * @param {Format} format
 * @returns {Failure | undefined}
 */
function compile(source, format) {
  try {
    if (format === "module") new vm.SourceTextModule(source, { identifier: FILENAME });
    else vm.compileFunction(source, COMMONJS_PARAMETERS, { filename: FILENAME });
  } catch (error) {
    if (error instanceof RangeError) return { error: "the file is nested too deeply to compile" };
    if (!(error instanceof SyntaxError)) throw error;
    return { error: `SyntaxError: ${error.message}`, line: lineOf(error) };
  }
}

/**
 * Node keeps an ES module's error line in a private field, which vm copies into the stack of an error that passes through it.
 * @param {SyntaxError} error
 */
function lineOf(error) {
  try {
    vm.runInNewContext("throw error", { error });
  } catch {
    return Number(error.stack?.match(`^${FILENAME}:(\\d+)`)?.[1] ?? 0);
  }
}

/**
 * @param {string} source
 * @param {Format} format
 */
function findExports(source, format) {
  const unknown = { functions: [], dynamic: true };
  if (source.length > MAX_SEARCHED_LENGTH) return unknown;
  let program;
  try {
    program = acorn.parse(source, { ecmaVersion: "latest", sourceType: format });
  } catch {
    return unknown; // V8 knows newer syntax, and nests deeper.
  }
  const found = new Exports(program);
  if (format === "module") program.body.forEach((statement) => found.readStatement(statement));
  else found.readCommonJS();
  return { functions: [...found.functions].sort(), dynamic: found.dynamic };
}

/** The exports that may be functions. The default export is named "default". */
class Exports {
  /** @type {Set<string>} */
  functions = new Set();
  dynamic = false;
  /** @type {Map<Node, Node>} */
  #parents = new Map();

  /** @param {acorn.Program} program */
  constructor(program) {
    // A Map's iterator reaches what is added meanwhile, so this needs no stack.
    this.#parents.set(program, program);
    for (const node of this.#parents.keys()) {
      for (const child of Object.values(node).flat()) {
        if (typeof child?.type === "string") this.#parents.set(child, node);
      }
    }
  }

  /** @param {Node} statement of an ES module */
  readStatement(statement) {
    if (statement.type === "ExportDefaultDeclaration") this.#addDefault(statement.declaration);
    if (statement.type === "ExportAllDeclaration") this.dynamic = true;
    if (statement.type !== "ExportNamedDeclaration") return;
    const { specifiers, declaration } = statement;
    for (const { exported } of specifiers) {
      this.#add(nameOf(exported, false));
      if (nameOf(exported, false) === "default") this.dynamic = true;
    }
    if (declaration?.type === "VariableDeclaration") {
      for (const { id, init } of declaration.declarations) this.#add(nameOf(id, false), declaration.kind === "const" ? init : null);
    } else if (declaration) {
      this.#add(declaration.id.name);
    }
  }

  readCommonJS() {
    for (const [node, parent] of this.#parents) {
      if (isModuleExports(node)) this.#readUse(node);
      else if (isVariable(node, parent, "exports")) this.#readUse(node);
      // Unlike module.x and require.main === module, this hands the module to other code.
      else if (isVariable(node, parent, "module")) this.dynamic ||= !["MemberExpression", "BinaryExpression"].includes(parent.type);
      else if (node.type === "ThisExpression") this.dynamic ||= this.#isTopLevel(node);
    }
  }

  /** @param {Node} node `exports` or `module.exports` */
  #readUse(node) {
    const parent = this.#parent(node);
    if (parent.type === "MemberExpression" && parent.object === node) {
      this.#readMember(parent);
    } else if (parent.type !== "AssignmentExpression" || parent.left !== node) {
      this.dynamic = true;
    } else if (isModuleExports(node)) {
      this.#addDefault(parent.right);
      this.dynamic ||= this.#parent(parent).type !== "ExpressionStatement";
    }
  }

  /** @param {acorn.MemberExpression} member of the exported object */
  #readMember(member) {
    const use = this.#parent(member);
    if (use.type === "AssignmentExpression" && use.left === member) this.#add(nameOf(member.property, member.computed), use.right);
  }

  /** @param {Node} value */
  #addDefault(value) {
    if (value.type === "ObjectExpression") {
      for (const property of value.properties) {
        if (property.type === "SpreadElement") this.dynamic = true;
        else this.#add(nameOf(property.key, property.computed), property.value);
      }
    } else if (!VALUES.includes(value.type)) {
      this.functions.add("default");
      if (value.type === "Identifier") this.#followVariable(value);
      else this.dynamic ||= !FUNCTIONS.includes(value.type);
    }
  }

  /** @param {acorn.Identifier} exported */
  #followVariable(exported) {
    let declared = false;
    for (const [node, parent] of this.#parents) {
      if (node === exported || !isVariable(node, parent, exported.name)) continue;
      const value = parent.type === "VariableDeclarator" ? parent.init : parent;
      if (value && FUNCTIONS.includes(value.type)) declared = true;
      else if (parent.type === "MemberExpression") this.#readMember(parent);
      else this.dynamic = true;
    }
    this.dynamic ||= !declared;
  }

  /**
   * @param {string | undefined} name undefined if only running the code would tell
   * @param {Node | null} [value]
   */
  #add(name, value) {
    if (name === undefined) this.dynamic = true;
    else if (!value || !VALUES.includes(value.type)) this.functions.add(name);
  }

  /** @param {Node} node */
  #isTopLevel(node) {
    while (!["Program", "FunctionDeclaration", "FunctionExpression", "ClassBody"].includes(node.type)) node = this.#parent(node);
    return node.type === "Program";
  }

  /** @param {Node} node */
  #parent(node) {
    return /** @type {Node} */ (this.#parents.get(node));
  }
}

/**
 * @param {Node} key
 * @param {boolean} computed
 */
function nameOf(key, computed) {
  if (key.type === "Literal") return String(key.value);
  return key.type === "Identifier" && !computed ? key.name : undefined;
}

/**
 * @param {Node} node
 * @param {Node} parent
 * @param {string} name
 */
function isVariable(node, parent, name) {
  if (node.type !== "Identifier" || node.name !== name) return false;
  if (parent.type === "MemberExpression") return parent.object === node || parent.computed;
  return parent.type !== "Property" || parent.value === node;
}

/** @param {Node} node */
function isModuleExports(node) {
  return node.type === "MemberExpression" && isVariable(node.object, node, "module") && nameOf(node.property, node.computed) === "exports";
}

/** @param {string} line must be out before the next file can crash the process */
function print(line) {
  return new Promise((resolve) => process.stdout.write(`${line}\n`, resolve));
}

async function main() {
  await print("ready");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { source, format } = JSON.parse(line);
    await print(JSON.stringify(check(Buffer.from(source, "base64").toString(), format)));
  }
}

main();
