// Tells what a file exports and imports, without running it. The runtime and lint.js share it, so that they agree.
const acorn = require("acorn");

// The syntax tree of a longer file might not fit in memory.
const MAX_SEARCHED_LENGTH = 128 << 10;
const FUNCTIONS = ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"];
const VALUES = ["Literal", "TemplateLiteral", "ArrayExpression", "ObjectExpression", "ClassDeclaration", "ClassExpression"];

/** @typedef {acorn.AnyNode} Node */
/**
 * cmd/fission-lint describes the fields.
 * @typedef {{functions: string[], defined: string[], values: string[], imports: string[], dynamic: boolean}} Outline
 */

/** @type {Outline} */
const UNKNOWN = { functions: [], defined: [], values: [], imports: [], dynamic: true };

/**
 * @param {string} source
 * @param {"commonjs" | "module"} format
 * @returns {Outline | undefined} nothing if acorn cannot parse it; V8 knows newer syntax, and nests deeper
 */
function outline(source, format) {
  if (source.length > MAX_SEARCHED_LENGTH) return UNKNOWN;
  let program;
  try {
    program = acorn.parse(source, { ecmaVersion: "latest", sourceType: format });
  } catch {
    return undefined;
  }
  const parents = parentsIn(program);
  const found = new Exports(program, parents);
  if (format === "module") program.body.forEach((statement) => found.readStatement(statement));
  else found.readCommonJS();
  return {
    functions: [...found.functions].sort(),
    defined: [...found.defined].sort(),
    values: [...found.values].filter((name) => !found.functions.has(name)),
    imports: [...parents.keys()].flatMap(importedSibling),
    dynamic: found.dynamic,
  };
}

/**
 * Maps each node to its parent, and the program to itself.
 * @param {acorn.Program} program
 */
function parentsIn(program) {
  /** @type {Map<Node, Node>} */
  const parents = new Map([[program, program]]);
  // A Map's iterator reaches what is added meanwhile, so this needs no stack.
  for (const node of parents.keys()) {
    for (const child of Object.values(node).flat()) {
      if (typeof child?.type === "string") parents.set(child, node);
    }
  }
  return parents;
}

/**
 * The file of the same folder that the node imports or requires, if any, without its extension.
 * @param {Node} node
 */
function importedSibling(node) {
  const isRequire = node.type === "CallExpression" && nameOf(node.callee, false) === "require";
  const specifier = isRequire ? node.arguments[0] : "source" in node ? node.source : undefined;
  if (specifier?.type !== "Literal") return [];
  return /^\.\/([^/]+?)(?:\.[cm]?js)?$/.exec(String(specifier.value))?.slice(1) ?? [];
}

/** A file's exports. The default export is named "default". */
class Exports {
  /** @type {Set<string>} those that may be functions */
  functions = new Set();
  /** @type {Set<string>} those that certainly are */
  defined = new Set();
  /** @type {Set<string>} those that are given something else */
  values = new Set();
  dynamic = false;
  #parents;
  /** @type {Map<string | undefined, Node>} the value of each function, class and constant of the top level */
  #declared = new Map();

  /**
   * @param {acorn.Program} program
   * @param {Map<Node, Node>} parents
   */
  constructor(program, parents) {
    this.#parents = parents;
    for (const statement of program.body) {
      const node = statement.type === "ExportNamedDeclaration" ? statement.declaration : statement;
      if (node?.type === "FunctionDeclaration" || node?.type === "ClassDeclaration") this.#declared.set(node.id.name, node);
      if (node?.type !== "VariableDeclaration" || node.kind !== "const") continue;
      for (const { id, init } of node.declarations) if (init) this.#declared.set(nameOf(id, false), init);
    }
  }

  /** @param {Node} statement of an ES module */
  readStatement(statement) {
    if (statement.type === "ExportDefaultDeclaration") this.#addDefault(statement.declaration);
    if (statement.type === "ExportAllDeclaration") this.dynamic = true;
    if (statement.type !== "ExportNamedDeclaration") return;
    const { specifiers, declaration } = statement;
    for (const { exported, local } of specifiers) {
      this.#add(nameOf(exported, false), statement.source ? null : local);
      if (nameOf(exported, false) === "default") this.dynamic = true;
    }
    if (declaration?.type === "VariableDeclaration") {
      for (const { id, init } of declaration.declarations) this.#add(nameOf(id, false), declaration.kind === "const" ? init : null);
    } else if (declaration) {
      this.#add(declaration.id.name, declaration);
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
    const type = (value?.type === "Identifier" ? this.#declared.get(value.name) : value)?.type ?? "";
    if (name === undefined) {
      this.dynamic = true;
    } else if (VALUES.includes(type)) {
      this.values.add(name);
    } else {
      this.functions.add(name);
      if (FUNCTIONS.includes(type)) this.defined.add(name);
    }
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

module.exports = { outline, UNKNOWN };
