// Turns the query's title into a part of a URL.

const slugify = require("slugify");

module.exports = async function ({ request }) {
  const { title } = request.query;
  if (typeof title !== "string" || title === "") {
    return { status: 400, body: { error: "give one title, as in ?title=Hello" } };
  }
  return { body: { slug: slugify(title, { lower: true, strict: true }) } };
};
