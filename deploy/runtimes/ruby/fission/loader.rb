# frozen_string_literal: true

module Fission
  # Loads a function's files and finds its handler.
  module Loader
    # A failure that needs no backtrace.
    class Refusal < StandardError; end

    class << self
      # Without a name, it finds the obvious handler. doc/runtimes.md has the rule.
      def handler(root, files, name)
        Dir.chdir(root)
        $LOAD_PATH.unshift(*Dir.glob('vendor/bundle/ruby/*/{gems/*/lib,extensions/*/*/*}', base: root).map { File.join(root, it) })
        $LOAD_PATH.push(root, File.join(root, 'lib'))
        main = TOPLEVEL_BINDING.receiver
        # require knows what the files have already required of each other, but needs the extension.
        files.each { |file| file.end_with?('.rb') ? require(file) : load(file) }

        defined = own_methods(main, root)
        name ||= obvious(defined.to_h { [it, main.method(it).source_location.first] }, root, files)
        unless defined.include?(name.to_sym)
          raise Refusal, "the code has no method \"#{name}\"; it defines: #{defined.empty? ? 'none' : defined.sort.join(', ')}"
        end

        adapt(main.method(name))
      end

      private

      # places has the file of each method, which may be a vendored gem's.
      def obvious(places, root, files)
        written = places.keys.select { files.include?(places[it]) }
        return :handler if places.key?(:handler)
        return :main if written.include?(:main)

        # The only method may be a helper's, if the main file lacks its own.
        main_files = files.one? ? files : files.select { File.dirname(it) == root }
        return written.first if written.one? && main_files == [places[written.first]]
        raise Refusal, 'found no handler: the code defines no method at its top level' if written.empty?

        raise Refusal, "cannot tell which function is the handler; set the entry point to one of: #{written.sort.first(20).join(', ')}"
      end

      def own_methods(main, root)
        folder = File.join(root, '')
        (main.methods + main.private_methods).select { Kernel.instance_method(:method).bind_call(main, it).source_location&.first&.start_with?(folder) }
      end

      def adapt(handler)
        kinds = handler.parameters.map(&:first)
        if kinds.count(:req) > 1 || kinds.include?(:keyreq)
          place = handler.source_location.first(2).join(':')
          raise Refusal, "#{place}: #{handler.name} takes (#{handler.parameters.map(&:last).join(', ')}); a handler takes (context) or nothing"
        end

        kinds.intersect?(%i[req opt rest]) ? handler : ->(_context) { handler.call }
      end
    end
  end
end
