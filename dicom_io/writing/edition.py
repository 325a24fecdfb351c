from dicom_io.writing.context import OutputContext

Edition = OutputContext
