# frozen_string_literal: true

module Fission
  # Extends the standard output and error, so that they tell the supervisor which call has printed a text.
  # puts, print, p, << and Logger all go through write. Each text is sent in frames:
  #
  #   <mark><the call's key, or nothing> <length of the text>\n<text>
  module Output
    MARK = ENV.delete('FISSION_LOG_MARK')
    # With its head, a frame stays under the 4 KiB that a pipe takes in one piece.
    MAX_TEXT = 3072

    # Threads and fibers inherit it from the one that starts them, and may outlive the call.
    Call = Struct.new(:key, :pid) do
      # A forked process would never learn that the call has ended.
      def key_in_this_process = (key if pid == Process.pid)
    end

    def self.install
      # Ruby's warnings bypass write for as long as $stderr is the original object.
      $stderr = $stderr.dup
      [STDOUT, STDERR, $stderr].each do |stream|
        stream.sync = true
        stream.extend(self)
      end
    end

    # Ties what the block prints to the call.
    def self.of_call(key)
      call = Fiber[:fission_call] = Call.new(key, Process.pid)
      yield
    ensure
      call.key = nil
    end

    def write(*objects)
      text = objects.map { it.to_s.b }.join
      return super(text) if @redirected

      key = Fiber[:fission_call]&.key_in_this_process
      (0...text.bytesize).step(MAX_TEXT) do |offset|
        part = text.byteslice(offset, MAX_TEXT)
        super("#{MARK}#{key} #{part.bytesize}\n".b << part)
      end
      text.bytesize
    end

    # Only the supervisor can read frames.
    def reopen(...)
      @pipe ||= stat.ino
      super
      @redirected = stat.ino != @pipe
      # Ruby may have given the object another class.
      extend(Output)
    end
  end
end
