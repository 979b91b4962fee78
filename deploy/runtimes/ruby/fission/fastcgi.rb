# frozen_string_literal: true

require 'stringio'
require 'tempfile'

module Fission
  # One request from the supervisor, in as much of FastCGI as it uses.
  class FastCGI
    END_REQUEST = 3
    STDOUT_STREAM = 6
    MAX_RECORD = 65_535
    MAX_BODY_IN_MEMORY = 512 * 1024
    LENGTH_BITS = 0x7fff_ffff

    # Bytes as UTF-8, if that is what they are.
    def self.text(bytes) = bytes.force_encoding(Encoding::UTF_8).valid_encoding? ? bytes : bytes.b

    def initialize(socket)
      @socket = socket
      @written = false
    end

    # Yields the CGI variables and the body.
    def receive
      read_record # Says only that a request begins.
      variables = read_variables
      body = variables['CONTENT_LENGTH'].to_i > MAX_BODY_IN_MEMORY ? Tempfile.create(anonymous: true) : StringIO.new
      body.binmode
      each_record { |content| body.write(content) }
      body.rewind
      yield variables, body
    ensure
      body&.close
    end

    def written? = @written

    def write(text)
      @written = true
      (0...text.bytesize).step(MAX_RECORD) { |offset| write_record(STDOUT_STREAM, text.byteslice(offset, MAX_RECORD)) }
    end

    # Without this, the supervisor takes the response as cut off.
    def finish = write_record(END_REQUEST, "\0" * 8)

    private

    def read_variables
      variables = {}
      each_record do |content|
        offset = 0
        while offset < content.bytesize
          name_length, value_length = content.unpack('NN', offset:)
          name = content.byteslice(offset + 8, name_length & LENGTH_BITS)
          value = content.byteslice(offset + 8 + name.bytesize, value_length & LENGTH_BITS)
          variables[name.force_encoding(Encoding::UTF_8).freeze] = FastCGI.text(value)
          offset += 8 + name.bytesize + value.bytesize
        end
      end
      variables
    end

    # An empty record ends a stream.
    def each_record
      until (content = read_record).empty?
        yield content
      end
    end

    def read_record
      header = @socket.read(8) or raise EOFError, 'the caller left'
      @socket.read(header.unpack1('x4n'))
    end

    def write_record(kind, content)
      @socket.write([1, kind, 1, content.bytesize].pack('CCnnx2'), content)
    end
  end
end
