# frozen_string_literal: true

require 'logger'
require 'rack'

module Fission
  # A Rack request that also knows the route's parameters.
  class Request < Rack::Request
    def headers
      env.filter_map do |variable, value|
        name = variable[/\AHTTP_(.+)/, 1] || variable[/\ACONTENT_(TYPE|LENGTH)\z/]
        [name.split('_').map(&:capitalize).join('-'), value] if name
      end.to_h
    end

    def path_parameters
      env.filter_map { |variable, value| [$1.downcase, value] if variable =~ /\AHTTP_X_FISSION_PARAMS_(.+)/ }.to_h
    end

    def params = super.merge(path_parameters)
  end

  # What a handler is given.
  Context = Data.define(:env, :request, :logger) do
    def self.of(variables, body, logger)
      env = variables.except('FISSION_FUNCTION', 'SCRIPT_FILENAME').merge(
        'rack.input' => body, 'rack.errors' => $stderr, 'rack.logger' => logger, 'rack.url_scheme' => 'http'
      )
      new(env, Request.new(env), logger)
    end
  end
end
