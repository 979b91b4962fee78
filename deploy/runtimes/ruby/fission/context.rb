# frozen_string_literal: true

require 'logger'
require 'rack'
require 'uri'
require_relative 'fastcgi'

module Fission
  # A Rack request that also knows the headers' exact names, and the route's parameters.
  class Request < Rack::Request
    # The keys are written as in Content-Type. Any other case finds a header too, and so does its name in CGI.
    def headers
      @headers ||= get_header('fission.headers').split("\n").to_h { it.split(':', 2).map { |part| FastCGI.text(part) } }.tap do |exact|
        exact.default_proc = lambda do |_, wanted|
          exact.find { |name, _value| name.casecmp?(wanted.to_s) }&.last || get_header("HTTP_#{wanted.to_s.upcase.tr('-', '_')}")
        end
      end
    end

    # Each is also there in lower case, as on the stock image.
    def path_parameters
      exact = URI.decode_www_form(get_header('fission.params'), Encoding::BINARY).to_h { |pair| pair.map { FastCGI.text(it) } }
      exact.transform_keys(&:downcase).merge(exact)
    end

    def params = super.merge(path_parameters)

    # Functions route by this, so it is the subpath, as on the stock image. Rack would put SCRIPT_NAME before it.
    def path = path_info

    # The caller's. From SCRIPT_NAME and PATH_INFO, /hello would become /hello/.
    def url
      sent = get_header('HTTP_X_FISSION_FULL_URL')
      base_url + (sent&.start_with?('/') ? sent : script_name + fullpath)
    end

    # Links name the Host, and the scheme that the router gives. Rack would prefer other headers, which any caller can send.
    def scheme = get_header('rack.url_scheme')
    def forwarded_authority = nil
    def forwarded_port = nil
  end

  # What a handler is given.
  Context = Data.define(:env, :request, :logger) do
    # Makes the Rack environment of the supervisor's variables.
    def self.of(env, body, logger)
      headers = String.new
      (0..).each { headers << (env.delete("FISSION_HEADERS_#{it}") or break).b }
      env.update(
        'fission.headers' => headers, 'fission.params' => env.delete('FISSION_PARAMS'), 'rack.url_scheme' => env['REQUEST_SCHEME'],
        'rack.input' => body, 'rack.errors' => $stderr, 'rack.logger' => logger, 'rack.version' => Rack::VERSION,
        'rack.multithread' => true, 'rack.multiprocess' => false, 'rack.run_once' => false
      )
      new(env, Request.new(env), logger)
    end
  end
end
