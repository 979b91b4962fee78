# frozen_string_literal: true

# Parses Ruby files for fission-lint, which describes the protocol. Nothing in them is run.

require "json"
require "prism"

MEMORY_BYTES = 80 << 20
# With these, the top level can gain methods that the file's text does not show.
REFLECTION = %i[
  alias_method class_eval define_method define_singleton_method eval extend include instance_eval
].freeze
LOADING = %i[load require require_relative].freeze

def check(source)
  result = Prism.parse(source)
  error = result.errors.first
  return find_methods(result.value) unless error
  return { error: "the file is nested too deeply to parse" } if error.type == :nesting_too_deep

  { error: "SyntaxError: #{text(error.message)}", line: error.location.start_line }
rescue SystemStackError, NoMemoryError
  { error: "the file is nested too deeply or too large to parse" }
end

def find_methods(program)
  names = []
  dynamic = includes = false
  pending = [program]
  while (node = pending.pop)
    case node
    when Prism::DefNode
      names << node.name if node.receiver.nil? || node.receiver.is_a?(Prism::SelfNode)
      next
    when Prism::ClassNode, Prism::ModuleNode
      next unless %w[Object Kernel].include?(node.constant_path.slice)
    when Prism::AliasMethodNode
      names << node.new_name.unescaped if node.new_name.is_a?(Prism::SymbolNode)
    when Prism::CallNode
      dynamic ||= REFLECTION.include?(node.name)
      includes ||= LOADING.include?(node.name)
    end
    pending.concat(node.compact_child_nodes)
  end
  { functions: names.map { |name| text(name.to_s) }.uniq.sort, dynamic:, includes: }
end

# A file may declare any encoding, and JSON takes only UTF-8.
def text(string) = string.encode("UTF-8", invalid: :replace, undef: :replace)

# Past the container's limit, the kernel would end the server too. Ruby starts with
# hundreds of megabytes that it has reserved but does not use.
reserved = Integer(File.read("/proc/self/status")[/^VmData:\s*(\d+) kB/, 1]) << 10
Process.setrlimit(:DATA, reserved + MEMORY_BYTES)
$stdout.sync = true
puts "ready"
$stdin.set_encoding("UTF-8").each_line do |line|
  puts JSON.generate(check(JSON.parse(line).fetch("source").unpack1("m").force_encoding("UTF-8")))
end
