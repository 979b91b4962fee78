# frozen_string_literal: true

# Serves the supervisor, which passes a listening socket as the standard input.

require 'fcntl'
require 'socket'
require_relative 'fission/application'
require_relative 'fission/fastcgi'
require_relative 'fission/output'

# The stock image has loaded these, and so functions use them without require.
require 'time'
autoload :Benchmark, 'benchmark'

Fission::Output.install
listener = UNIXServer.for_fd($stdin.fcntl(Fcntl::F_DUPFD))
listener.close_on_exec = true
$stdin.reopen(File::NULL)

application = Fission::Application.new
running = SizedQueue.new(Integer(ENV.fetch('RUBY_THREADS', 32)))
loop do
  running << :call
  Thread.new(listener.accept) do |socket|
    application.serve(Fission::FastCGI.new(socket))
  ensure
    socket.close
    running.pop
  end
end
