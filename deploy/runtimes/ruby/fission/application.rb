# frozen_string_literal: true

require 'json'
require_relative 'context'
require_relative 'loader'
require_relative 'output'
require_relative 'trace'

module Fission
  # Answers the supervisor: its load request, and then the function's calls.
  class Application
    TEXT = { 'content-type' => 'text/plain; charset=utf-8' }.freeze
    # Stands for a reply's own header Status, a name that CGI takes for itself.
    STATUS_HEADER = 'X-Fission-Runtime-Status'

    def initialize
      @logger = Logger.new($stdout)
    end

    def serve(connection)
      connection.receive do |variables, body|
        if variables.key?('FISSION_LOAD')
          respond(connection, *load_function(JSON.parse(body.read)))
        else
          Output.of_call(variables.delete('FISSION_CALL')) { answer_call(connection, variables, body) }
        end
      end
    rescue IOError, SystemCallError => e
      warn "the connection to the supervisor broke: #{e.message}"
    end

    private

    def load_function(order)
      root, files, name = order.values_at('root', 'files', 'function')
      @trace = Trace.new(root, (files.first if order['lone']))
      ENV.update(order.fetch('variables', {}))
      name = (order['fileNamed'] ? 'handler' : nil) if name.empty?
      @handler = Loader.handler(root, files, name)
      [200, TEXT, []]
    rescue Loader::Refusal => e
      [500, TEXT, [@trace.shorten(e.message)]]
    # Also exit, a failed require and too deep a recursion, which are no StandardError.
    rescue Exception => e
      [500, TEXT, [@trace.describe(e)]]
    end

    def answer_call(connection, variables, body)
      respond(connection, *call(variables, body))
    rescue Exception => e
      STDERR.puts("the function failed: #{@trace.describe(e)}")
      respond(connection, 500, TEXT, ["Internal Server Error\n"]) unless connection.written?
    end

    def call(variables, body)
      case @handler.call(Context.of(variables, body, @logger))
      in Rack::Response => response then response.finish
      in [Integer, Hash, _] => triple then triple
      in Hash | Array => value then [200, { 'content-type' => 'application/json' }, [JSON.generate(value)]]
      in value then [200, TEXT, [value.to_s]]
      end
    end

    def respond(connection, status, headers, body)
      # Held back until there is a body, so that an early failure can still become a 500.
      head = head(status, headers)
      (body.respond_to?(:each) ? body : [body]).each do |part|
        connection.write(head) unless connection.written?
        connection.write(part.to_s)
      end
      connection.write(head) unless connection.written?
      connection.finish
    ensure
      body.close if body.respond_to?(:close)
    end

    # Rack 2 separates a header's values with newlines, and Rack 3 with an array.
    def head(status, headers)
      lines = headers.flat_map do |name, values|
        raise ArgumentError, "#{name.inspect} is not the name of a header" unless name.match?(/\A[\w!#$%&'*+.^`|~-]+\z/)

        name = STATUS_HEADER if name.to_s.casecmp?('status')
        Array(values).flat_map { it == '' ? it : it.to_s.b.split(/[\r\n]+/) }.map { "#{name}: #{it}\r\n" }
      end
      "Status: #{status}\r\n#{lines.join}\r\n"
    end
  end
end
